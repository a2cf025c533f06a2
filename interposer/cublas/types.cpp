#include "cublas/types.hpp"

#include <cstdlib>
#include <string_view>

namespace gtime::cublas {
namespace {

bool is_tf32_forbidden() {
  static const bool is_forbidden = [] {
    const char* value = std::getenv("NVIDIA_TF32_OVERRIDE");
    return value != nullptr && std::string_view(value) == "0";
  }();
  return is_forbidden;
}

// These are what the call allows; cuBLAS may still choose a kernel in fp32.
const char* type_of_single(const Arithmetic& arithmetic) {
  const int compute_type = arithmetic.compute_type.value_or(CUBLAS_COMPUTE_32F);
  const int mode = arithmetic.math_mode & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
  const char* tf32 = is_tf32_forbidden() ? "fp32" : "tf32";
  switch (compute_type) {
    case CUBLAS_COMPUTE_32F_PEDANTIC:
      return "fp32";
    case CUBLAS_COMPUTE_32F_FAST_16F:
      return "fp16";
    case CUBLAS_COMPUTE_32F_FAST_16BF:
      return "bf16";
    case CUBLAS_COMPUTE_32F_FAST_TF32:
      return tf32;
    case CUBLAS_COMPUTE_32F:
      if (mode == CUBLAS_TF32_TENSOR_OP_MATH) return tf32;
      if (mode == CUBLAS_TENSOR_OP_MATH) return "fp16";
      return (mode & CUBLAS_FP32_EMULATED_BF16X9_MATH) != 0 ? "" : "fp32";
    default:
      return "";
  }
}

// An emulated one has no peak to be held against.
const char* type_of_double(const Arithmetic& arithmetic) {
  const int compute_type = arithmetic.compute_type.value_or(CUBLAS_COMPUTE_64F);
  const bool is_native = compute_type == CUBLAS_COMPUTE_64F_PEDANTIC ||
                         (compute_type == CUBLAS_COMPUTE_64F &&
                          (arithmetic.math_mode & CUBLAS_FP64_EMULATED_FIXEDPOINT_MATH) == 0);
  return is_native ? "fp64" : "";
}

// Null for a data type that is not known.
const char* name_of(const Arithmetic& arithmetic) {
  switch (arithmetic.data_type) {
    case CUDA_R_32F:
    case CUDA_C_32F:
      return type_of_single(arithmetic);
    case CUDA_R_64F:
    case CUDA_C_64F:
      return type_of_double(arithmetic);
    case CUDA_R_16F:
      return "fp16";
    case CUDA_R_16BF:
      return "bf16";
    case CUDA_R_8I:
      return "int8";
    case CUDA_R_8F_E4M3:
    case CUDA_R_8F_E5M2:
      return "fp8";
    case CUDA_R_4F_E2M1:
      return "fp4";
    default:
      return nullptr;
  }
}

}  // namespace

blas::ProductType type_of(const Arithmetic& arithmetic) {
  return {name_of(arithmetic),
          arithmetic.data_type == CUDA_C_32F || arithmetic.data_type == CUDA_C_64F};
}

bool is_known_version(int (*get_property)(int, int*)) {
  int major = 0;
  return get_property != nullptr && get_property(MAJOR_VERSION, &major) == 0 &&
         major >= kOldestVersion && major <= kNewestVersion;
}

}  // namespace gtime::cublas
