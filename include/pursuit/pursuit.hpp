// The whole public interface.
#pragma once

#include "pursuit/atoms.hpp"
#include "pursuit/config.hpp"
#include "pursuit/dictionary.hpp"
#include "pursuit/errors.hpp"
#include "pursuit/gabor.hpp"
#include "pursuit/images.hpp"
#include "pursuit/learning.hpp"
#include "pursuit/model_size.hpp"
#include "pursuit/operator.hpp"
#include "pursuit/options.hpp"
#include "pursuit/reduction.hpp"
#include "pursuit/results.hpp"
#include "pursuit/solve.hpp"
#include "pursuit/sparse_view.hpp"
#include "pursuit/views.hpp"
#include "pursuit/watch.hpp"
