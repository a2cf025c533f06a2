#pragma once

// What the stand-ins for cuBLAS and NCCL export, and what their handles point to.

#include <cuda.h>

#include "cublas/api.hpp"
#include "nccl/api.hpp"

namespace gtime::programs {

// Each call launches `kernel` for `ns`, and then `second` for a quarter of that, if there is one.
struct BlasHandle {
  CUfunction kernel = nullptr;
  CUfunction second = nullptr;
  CUstream stream = nullptr;
  uint64_t ns = 0;
  int math_mode = 0;
  bool prints_arguments = false;
};

struct MatrixLayout {
  int64_t rows = 0;
  int64_t columns = 0;
  int32_t type = 0;
  int32_t batch = 1;
  int32_t batch_mode = 0;
};

struct Communicator {
  int ranks = 0;
  CUfunction kernel = nullptr;
  uint64_t ns = 0;
};

}  // namespace gtime::programs

#define GTIME_DECLARE_CALL(name, handler, parameters, arguments) extern "C" int name parameters;
#define GTIME_DECLARE_QUERY(name, parameters) extern "C" int name parameters;
GTIME_CUBLAS_CALLS(GTIME_DECLARE_CALL)
GTIME_CUBLAS_LT_CALLS(GTIME_DECLARE_CALL)
GTIME_NCCL_CALLS(GTIME_DECLARE_CALL)
GTIME_CUBLAS_QUERIES(GTIME_DECLARE_QUERY)
GTIME_CUBLAS_LT_QUERIES(GTIME_DECLARE_QUERY)
GTIME_NCCL_QUERIES(GTIME_DECLARE_QUERY)
