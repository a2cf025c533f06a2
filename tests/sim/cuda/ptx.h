#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gtime::sim {

struct KernelParameter {
  size_t offset = 0;
  size_t bytes = 0;
};

// All that the simulator knows of a kernel.
struct KernelCode {
  std::string name;
  std::vector<KernelParameter> parameters;
  bool takes_duration = false;  // its first parameter is a 64-bit integer
  bool traps = false;
  bool mixes = false;  // it has the body of mix.h
};

// Finds the kernels in PTX text. Fails on anything else.
std::vector<KernelCode> parse_ptx(std::string_view text);

}  // namespace gtime::sim
