#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gtime::sim {

struct KernelParameter {
  size_t offset = 0;
  size_t bytes = 0;
};

// gtime's kernels that store the clock differ from all others.
enum class KernelRole { kOrdinary, kStamp, kGate, kStampNode };

// All that the simulator knows of a kernel.
struct KernelCode {
  std::string name;
  std::vector<KernelParameter> parameters;
  bool takes_duration = false;  // its first parameter is a 64-bit integer
  bool takes_prologue = false;  // so is its second, and it waits for the kernel before
  KernelRole role = KernelRole::kOrdinary;
  bool traps = false;
  bool mixes = false;  // it has the body of mix.h
};

// Finds the kernels in PTX text. Fails on anything else, and on PTX for a newer device.
std::vector<KernelCode> parse_ptx(std::string_view text);

}  // namespace gtime::sim
