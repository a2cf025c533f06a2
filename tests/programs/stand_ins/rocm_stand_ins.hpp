#pragma once

// What the stand-ins for AMD's libraries export, and what their handles point to.

#include "hip7/kernels.hpp"
#include "nccl/api.hpp"
#include "rocblas/api.hpp"

namespace gtime::programs {

struct RocblasHandle {
  const void* kernel = nullptr;
  int math_mode = 0;
  bool prints_arguments = false;
};

struct RcclCommunicator {
  const void* kernel = nullptr;
  int ranks = 0;
};

// What STAND_IN_VERSION says, if it is set.
inline int major_version_or(int usual) {
  const char* version = std::getenv("STAND_IN_VERSION");
  return version != nullptr ? static_cast<int>(std::strtol(version, nullptr, 10)) : usual;
}

}  // namespace gtime::programs

#define GTIME_DECLARE_CALL(name, handler, parameters, arguments) extern "C" int name parameters;
#define GTIME_DECLARE_QUERY(name, parameters) extern "C" int name parameters;
GTIME_ROCBLAS_CALLS(GTIME_DECLARE_CALL)
GTIME_HIPBLAS_LT_CALLS(GTIME_DECLARE_CALL)
GTIME_NCCL_CALLS(GTIME_DECLARE_CALL)
GTIME_RCCL_CALLS(GTIME_DECLARE_CALL)
GTIME_ROCBLAS_QUERIES(GTIME_DECLARE_QUERY)
GTIME_HIPBLAS_LT_QUERIES(GTIME_DECLARE_QUERY)
GTIME_NCCL_QUERIES(GTIME_DECLARE_QUERY)
// NOLINTNEXTLINE(readability-identifier-naming): AMD's name
extern "C" int hipblasSgemm(void* handle, int transa, int transb, int m, int n, int k,
                            const void* alpha, const void* a, int lda, const void* b, int ldb,
                            const void* beta, void* c, int ldc);
