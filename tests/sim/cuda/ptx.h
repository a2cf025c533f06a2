#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gtime::sim {

// All that the simulator knows of a kernel.
struct KernelCode {
  std::string name;
  bool has_parameters = false;
  bool takes_duration = false;  // its first parameter is a 64-bit integer
  bool traps = false;
};

// Finds the kernels in PTX text. Fails on anything else.
std::vector<KernelCode> parse_ptx(std::string_view text);

}  // namespace gtime::sim
