// The examples of the docs, current and released, compile and run.
#include <gtest/gtest.h>

#include <Eigen/Core>
#include <atomic>
#include <iostream>
#include <stdexcept>
#include <vector>

#include "pursuit/pursuit.hpp"

class Docs : public testing::Test {
 protected:
  const Eigen::MatrixXd X = Eigen::MatrixXd::Random(50, 200);
  const Eigen::MatrixXd Y = X.leftCols(9);
  const Eigen::VectorXd y = 3 * X.col(7) - 2 * X.col(40);
  int snippet_count = 0;
};

TEST_F(Docs, SnippetsRun) {
#include "snippets.inc"
  EXPECT_GE(snippet_count, 4);
}

TEST_F(Docs, ReleasedSnippetsRunUnchanged) {
#include "released_snippets.inc"
  EXPECT_EQ(snippet_count, 4);
}
