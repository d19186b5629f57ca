// Reads the resource limits of Linux control groups, in version 1 or 2.
#pragma once

#include <filesystem>
#include <limits>

#include "pursuit/views.hpp"

namespace pursuit::detail {

/// The tightest limits among the process's control group and its ancestors.
struct CgroupLimits {
  Index memory_bytes = std::numeric_limits<Index>::max();
  Index core_count = std::numeric_limits<Index>::max();  ///< The CPU quota, rounded up.
};

/// `root` is the directory that contains `proc` and `sys`.
CgroupLimits read_cgroup_limits(const std::filesystem::path& root = "/");

}  // namespace pursuit::detail
