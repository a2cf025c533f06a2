#pragma once

// What gtime uses of rocBLAS and hipBLASLt, declared as cublas/api.hpp declares cuBLAS.
//
// hipBLAS has no hooks. It passes each product on to rocBLAS, and the numbers of its own types
// depend on its release and on how the program was compiled.

#include "blas/signatures.hpp"

// clang-format off
// Until ROCm 6, hipBLASLt numbered its data types as rocBLAS does.
#define GTIME_ROCBLAS_CONSTANTS(X) \
  X(rocblas_status_invalid_handle, 1) X(rocblas_operation_none, 111) X(rocblas_xf32_xdl_math_op, 1) \
  X(rocblas_datatype_f16_r, 150) X(rocblas_datatype_f32_r, 151) X(rocblas_datatype_f64_r, 152) \
  X(rocblas_datatype_f32_c, 154) X(rocblas_datatype_f64_c, 155) X(rocblas_datatype_i8_r, 160) \
  X(rocblas_datatype_bf16_r, 168) X(rocblas_datatype_f8_r, 170) X(rocblas_datatype_bf8_r, 171)
#define GTIME_HIPBLAS_LT_CONSTANTS(X) \
  X(HIPBLAS_STATUS_NOT_INITIALIZED, 1) \
  X(HIP_R_32F, 0) X(HIP_R_64F, 1) X(HIP_R_16F, 2) X(HIP_R_8I, 3) X(HIP_C_32F, 4) X(HIP_C_64F, 5) \
  X(HIP_R_16BF, 14) X(HIP_R_8F_E4M3, 28) X(HIP_R_8F_E5M2, 29) X(HIP_R_6F_E2M3, 31) X(HIP_R_6F_E3M2, 32) \
  X(HIP_R_4F_E2M1, 33) X(HIP_R_8F_E4M3_FNUZ, 1000) X(HIP_R_8F_E5M2_FNUZ, 1001) \
  X(HIPBLAS_COMPUTE_32F, 2) X(HIPBLAS_COMPUTE_32F_PEDANTIC, 3) X(HIPBLAS_COMPUTE_32F_FAST_16F, 4) \
  X(HIPBLAS_COMPUTE_32F_FAST_16BF, 5) X(HIPBLAS_COMPUTE_32F_FAST_TF32, 6) X(HIPBLAS_COMPUTE_64F, 7) \
  X(HIPBLAS_COMPUTE_64F_PEDANTIC, 8) \
  X(HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 0) X(HIPBLASLT_MATRIX_LAYOUT_TYPE, 2) \
  X(HIPBLASLT_MATRIX_LAYOUT_ROWS, 4) X(HIPBLASLT_MATRIX_LAYOUT_COLS, 5)
#define GTIME_HIPBLAS_LT_CONSTANTS_OF_ROCM_5(X) X(HIPBLASLT_COMPUTE_F32, 300) X(HIPBLASLT_COMPUTE_F32_FAST_XF32, 301)

// The calls that gtime makes.
#define GTIME_ROCBLAS_QUERIES(X) \
  X(rocblas_get_version_string, (char* buf, size_t len)) \
  X(rocblas_get_math_mode,      (void* handle, int* math_mode))
#define GTIME_HIPBLAS_LT_QUERIES(X) X(hipblasLtGetVersion, (void* handle, int* version))

// The hooked calls. Unlike cuBLAS's, these write their result to a fourth matrix.
#define GTIME_FOUR_TYPED(I) \
  GTIME_HEAD(I), const void* a, int a_type, I lda, const void* b, int b_type, I ldb, const void* beta, \
  const void* c, int c_type, I ldc, void* d, int d_type, I ldd
#define GTIME_GIVEN_FOUR_TYPED GTIME_GIVEN_HEAD, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc, d, d_type, ldd
#define GTIME_TAIL int compute_type, int algo, int32_t solution_index, uint32_t flags
#define GTIME_GIVEN_TAIL compute_type, algo, solution_index, flags
#define GTIME_ROCBLAS_EX(I) (GTIME_FOUR_TYPED(I), GTIME_TAIL), (GTIME_GIVEN_FOUR_TYPED, GTIME_GIVEN_TAIL)
#define GTIME_ROCBLAS_BATCHED_EX(I) \
  (GTIME_FOUR_TYPED(I), I batch_count, GTIME_TAIL), (GTIME_GIVEN_FOUR_TYPED, batch_count, GTIME_GIVEN_TAIL)
#define GTIME_ROCBLAS_STRIDED_EX(I) \
  (GTIME_HEAD(I), const void* a, int a_type, I lda, long long stride_a, const void* b, int b_type, I ldb, \
   long long stride_b, const void* beta, const void* c, int c_type, I ldc, long long stride_c, void* d, int d_type, \
   I ldd, long long stride_d, I batch_count, GTIME_TAIL), \
  (GTIME_GIVEN_HEAD, a, a_type, lda, stride_a, b, b_type, ldb, stride_b, beta, c, c_type, ldc, stride_c, d, d_type, \
   ldd, stride_d, batch_count, GTIME_GIVEN_TAIL)

#define GTIME_ROCBLAS_GEMMS_OF(X, stem, type) \
  GTIME_BOTH_WIDTHS(X, stem,                   on_gemm<type>,    GTIME_GEMM) \
  GTIME_BOTH_WIDTHS(X, stem##_batched,         on_batched<type>, GTIME_GEMM_BATCHED) \
  GTIME_BOTH_WIDTHS(X, stem##_strided_batched, on_batched<type>, GTIME_GEMM_STRIDED)

#define GTIME_ROCBLAS_CALLS(X) \
  GTIME_ROCBLAS_GEMMS_OF(X, rocblas_hgemm, rocblas_datatype_f16_r) \
  GTIME_ROCBLAS_GEMMS_OF(X, rocblas_sgemm, rocblas_datatype_f32_r) \
  GTIME_ROCBLAS_GEMMS_OF(X, rocblas_dgemm, rocblas_datatype_f64_r) \
  GTIME_ROCBLAS_GEMMS_OF(X, rocblas_cgemm, rocblas_datatype_f32_c) \
  GTIME_ROCBLAS_GEMMS_OF(X, rocblas_zgemm, rocblas_datatype_f64_c) \
  GTIME_BOTH_WIDTHS(X, rocblas_gemm_ex,                 on_typed,      GTIME_ROCBLAS_EX) \
  GTIME_BOTH_WIDTHS(X, rocblas_gemm_batched_ex,         on_batched_ex, GTIME_ROCBLAS_BATCHED_EX) \
  GTIME_BOTH_WIDTHS(X, rocblas_gemm_strided_batched_ex, on_batched_ex, GTIME_ROCBLAS_STRIDED_EX) \
  GTIME_BOTH_WIDTHS(X, rocblas_sgemv, on_gemv<rocblas_datatype_f32_r>, GTIME_GEMV) \
  GTIME_BOTH_WIDTHS(X, rocblas_dgemv, on_gemv<rocblas_datatype_f64_r>, GTIME_GEMV) \
  GTIME_BOTH_WIDTHS(X, rocblas_cgemv, on_gemv<rocblas_datatype_f32_c>, GTIME_GEMV) \
  GTIME_BOTH_WIDTHS(X, rocblas_zgemv, on_gemv<rocblas_datatype_f64_c>, GTIME_GEMV)

#define GTIME_HIPBLAS_LT_CALLS(X) \
  GTIME_APPLY(X, hipblasLtMatmul, on_matmul, GTIME_LT_MATMUL) \
  X(hipblasLtMatrixLayoutCreate, on_create_layout, \
    (void** layout, int type, uint64_t rows, uint64_t cols, int64_t ld), (layout, type, rows, cols, ld)) \
  X(hipblasLtMatrixLayoutSetAttribute, on_set_layout, \
    (void* layout, int attr, const void* buf, size_t bytes), (layout, attr, buf, bytes)) \
  X(hipblasLtMatrixLayoutDestroy, on_destroy<layouts>, (void* layout), (layout)) \
  X(hipblasLtMatmulDescCreate, on_create_matmul, \
    (void** desc, int compute_type, int scale_type), (desc, compute_type, scale_type)) \
  X(hipblasLtMatmulDescDestroy, on_destroy<compute_types>, (void* desc), (desc))
// clang-format on

namespace gtime::rocblas {

#define GTIME_ROCM_CONSTANT(name, value) inline constexpr int name = value;
// NOLINTBEGIN(readability-identifier-naming): AMD's names
GTIME_ROCBLAS_CONSTANTS(GTIME_ROCM_CONSTANT)
GTIME_HIPBLAS_LT_CONSTANTS(GTIME_ROCM_CONSTANT)
GTIME_HIPBLAS_LT_CONSTANTS_OF_ROCM_5(GTIME_ROCM_CONSTANT)
// NOLINTEND(readability-identifier-naming)

// The major versions of ROCm 5.2 to 7.
inline constexpr int kOldestVersion = 2;
inline constexpr int kNewestVersion = 5;
inline constexpr int kNewestLtVersion = 1;
inline constexpr int kLtVersionsPerMajor = 100'000;

}  // namespace gtime::rocblas
