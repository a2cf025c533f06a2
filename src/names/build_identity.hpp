#pragma once

// What stays the same in a kernel's name from one build to the next.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gtime {

struct BuildIdentity {
  // Demangled, without the hashes that compilers make anew for each build of a file.
  std::string name;
  // Also without ids, versions, flags and line numbers. Several kernels of a build can share it.
  std::string key;
  // Those of the numbers that keep such kernels in one order: lines, and Numba's versions.
  std::vector<uint64_t> position;
};

BuildIdentity build_identity(std::string_view symbol);

}  // namespace gtime
