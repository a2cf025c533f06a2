// Stands in for rocBLAS.

#include <string>

#include "stand_ins/rocm_stand_ins.hpp"

namespace {

using namespace gtime::programs;
using namespace gtime::rocblas;

std::string text_of(long long number) { return std::to_string(number); }
// The program gives small numbers for its matrices.
std::string text_of(const void* matrix) { return text_of(reinterpret_cast<intptr_t>(matrix)); }

// As the real one does on some cards, it goes on through the exports of hipBLASLt.
template <class... Arguments>
int multiply(const char* name, void* handle, Arguments... arguments) {
  if (handle == nullptr) return rocblas_status_invalid_handle;
  if (static_cast<RocblasHandle*>(handle)->prints_arguments)
    std::puts((name + (... + (' ' + text_of(arguments)))).c_str());
  void* matmul = nullptr;
  void* unrelated = nullptr;
  hipblasLtMatmulDescCreate(&matmul, HIPBLAS_COMPUTE_32F, HIP_R_32F);
  hipblasLtMatrixLayoutCreate(&unrelated, HIP_R_32F, 1, 1, 1);
  const int status =
      hipblasLtMatmul(handle, matmul, nullptr, nullptr, unrelated, nullptr, unrelated, nullptr,
                      nullptr, unrelated, nullptr, unrelated, nullptr, nullptr, 0, nullptr);
  hipblasLtMatrixLayoutDestroy(unrelated);
  hipblasLtMatmulDescDestroy(matmul);
  return status;
}

}  // namespace

#define GTIME_DEFINE_CALL(name, handler, parameters, arguments) \
  int name parameters { return multiply(#name, GTIME_LIST arguments); }
GTIME_ROCBLAS_CALLS(GTIME_DEFINE_CALL)

int rocblas_get_version_string(char* buf, size_t len) {
  std::snprintf(buf, len, "%d.1.0.abcdef", major_version_or(kNewestVersion));
  return 0;
}

int rocblas_get_math_mode(void* handle, int* math_mode) {
  *math_mode = static_cast<RocblasHandle*>(handle)->math_mode;
  return 0;
}
