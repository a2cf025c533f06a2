#pragma once

#include <cuda.h>

namespace gtime::sim {

// Thrown inside the driver; the exported function catches it and returns the code.
struct Failure {
  CUresult code;
};

[[noreturn]] inline void fail(CUresult code) { throw Failure{code}; }

inline void require(bool condition, CUresult code = CUDA_ERROR_INVALID_VALUE) {
  if (!condition) fail(code);
}

// What a pointer argument that must not be null points to.
template <class T>
T& required(T* pointer) {
  if (pointer == nullptr) fail(CUDA_ERROR_INVALID_VALUE);
  return *pointer;
}

}  // namespace gtime::sim
