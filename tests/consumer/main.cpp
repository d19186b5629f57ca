#include <Eigen/Core>
#include <iostream>
#include <pursuit/pursuit.hpp>

int main() {
  const Eigen::MatrixXd X = Eigen::MatrixXd::Random(50, 200);
  const Eigen::VectorXd y = 3 * X.col(7) - 2 * X.col(40);

  const auto fit = pursuit::omp(X, y, {.max_atoms = 5});
  for (const auto atom : fit.support) std::cout << atom << ' ';
  std::cout << name(fit.stop_reason) << '\n';  // 7 40 exact_fit
  return fit.support == std::vector<pursuit::Index>{7, 40} ? 0 : 1;
}
