#pragma once

// What the benchmark's CUDA programs share.

#include <cuda.h>

#include <cstdint>
#include <string>
#include <vector>

#include "basics.hpp"

namespace gtime::bench {

// Not std::source_location, which clang-tidy 14 lacks.
void check(CUresult result, const char* file = __builtin_FILE(), int line = __builtin_LINE());

// Makes the first device's primary context current.
CUcontext open_gpu();

// Kernels that spin for as many nanoseconds as they are given.
std::vector<CUfunction> load_kernels(const std::vector<std::string>& names);

CUstream create_stream();

// Negative if the system does not tell.
int64_t resident_bytes();

inline void launch(CUfunction kernel, uint64_t duration_ns, CUstream stream,
                   decltype(&cuLaunchKernel) call = cuLaunchKernel) {
  void* parameter = &duration_ns;
  check(call(kernel, 1, 1, 1, 1, 1, 1, 0, stream, &parameter, nullptr));
}

}  // namespace gtime::bench
