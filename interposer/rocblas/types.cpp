#include "rocblas/types.hpp"

namespace gtime::rocblas {
namespace {

// These are what the call allows; a card without XF32, which is AMD's TF32, computes in fp32.
const char* name_of_single(std::optional<int> compute_type) {
  switch (compute_type.value_or(HIPBLAS_COMPUTE_32F)) {
    case HIPBLAS_COMPUTE_32F:
    case HIPBLAS_COMPUTE_32F_PEDANTIC:
    case HIPBLASLT_COMPUTE_F32:
      return "fp32";
    case HIPBLAS_COMPUTE_32F_FAST_16F:
      return "fp16";
    case HIPBLAS_COMPUTE_32F_FAST_16BF:
      return "bf16";
    case HIPBLAS_COMPUTE_32F_FAST_TF32:
    case HIPBLASLT_COMPUTE_F32_FAST_XF32:
      return "tf32";
    default:
      return "";
  }
}

const char* name_of_double(std::optional<int> compute_type) {
  const int type = compute_type.value_or(HIPBLAS_COMPUTE_64F);
  return type == HIPBLAS_COMPUTE_64F || type == HIPBLAS_COMPUTE_64F_PEDANTIC ? "fp64" : "";
}

}  // namespace

blas::ProductType type_of(int data_type, std::optional<int> compute_type) {
  switch (data_type) {
    case rocblas_datatype_f32_r:
    case HIP_R_32F:
      return {name_of_single(compute_type)};
    case rocblas_datatype_f32_c:
    case HIP_C_32F:
      return {name_of_single(compute_type), true};
    case rocblas_datatype_f64_r:
    case HIP_R_64F:
      return {name_of_double(compute_type)};
    case rocblas_datatype_f64_c:
    case HIP_C_64F:
      return {name_of_double(compute_type), true};
    case rocblas_datatype_f16_r:
    case HIP_R_16F:
      return {"fp16"};
    case rocblas_datatype_bf16_r:
    case HIP_R_16BF:
      return {"bf16"};
    case rocblas_datatype_i8_r:
    case HIP_R_8I:
      return {"int8"};
    case rocblas_datatype_f8_r:
    case rocblas_datatype_bf8_r:
    case HIP_R_8F_E4M3:
    case HIP_R_8F_E5M2:
    case HIP_R_8F_E4M3_FNUZ:
    case HIP_R_8F_E5M2_FNUZ:
      return {"fp8"};
    case HIP_R_6F_E2M3:
    case HIP_R_6F_E3M2:
      return {"fp6"};
    case HIP_R_4F_E2M1:
      return {"fp4"};
    default:
      return {};
  }
}

}  // namespace gtime::rocblas
