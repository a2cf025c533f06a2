#pragma once

// HIP kernels that spin for a given time, compiled at run time, for the doctor and the benchmark.

#include <string>
#include <vector>

#include "gpu/hip_runtime.hpp"

namespace gtime {

struct HipSpinKernels {
  std::vector<char> code;  // which the runtime need not have copied
  std::vector<void*> functions;
  int clock_khz = 0;              // of the constant-rate clock that they spin on
  bool clock_is_assumed = false;  // from the architecture, since the runtime does not say
};

// Compiles a kernel of each name for a device, makes that device current and loads them. A kernel
// spins for as many nanoseconds as its one u64 parameter says, up to a second, and returns at once
// for 0. Throws std::runtime_error.
HipSpinKernels load_hip_spin_kernels(const HipRuntime& runtime, int device,
                                     const std::vector<std::string>& names);

}  // namespace gtime
