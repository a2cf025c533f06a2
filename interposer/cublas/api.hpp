#pragma once

// What gtime uses of cuBLAS and cuBLASLt, declared here so that building needs neither. Handles and
// matrices are void pointers, and enumerations int. tests/e2e/test_library_headers.py holds all of
// it against NVIDIA's headers.

#include "blas/signatures.hpp"

// clang-format off
#define GTIME_CUBLAS_CONSTANTS(X) \
  X(CUBLAS_STATUS_NOT_INITIALIZED, 1) X(MAJOR_VERSION, 0) X(CUBLAS_OP_N, 0) \
  X(CUDA_R_32F, 0) X(CUDA_R_64F, 1) X(CUDA_R_16F, 2) X(CUDA_R_8I, 3) X(CUDA_C_32F, 4) X(CUDA_C_64F, 5) \
  X(CUDA_R_16BF, 14) X(CUDA_R_8F_E4M3, 28) X(CUDA_R_8F_E5M2, 29) X(CUDA_R_4F_E2M1, 33) \
  X(CUBLAS_DEFAULT_MATH, 0) X(CUBLAS_TENSOR_OP_MATH, 1) X(CUBLAS_TF32_TENSOR_OP_MATH, 3) \
  X(CUBLAS_FP32_EMULATED_BF16X9_MATH, 4) X(CUBLAS_FP64_EMULATED_FIXEDPOINT_MATH, 8) \
  X(CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION, 16) \
  X(CUBLAS_COMPUTE_32F, 68) X(CUBLAS_COMPUTE_32F_PEDANTIC, 69) X(CUBLAS_COMPUTE_64F, 70) \
  X(CUBLAS_COMPUTE_64F_PEDANTIC, 71) X(CUBLAS_COMPUTE_32F_FAST_16F, 74) \
  X(CUBLAS_COMPUTE_32F_FAST_16BF, 75) X(CUBLAS_COMPUTE_32F_FAST_TF32, 77) \
  X(CUBLASLT_MATRIX_LAYOUT_TYPE, 0) X(CUBLASLT_MATRIX_LAYOUT_ROWS, 2) X(CUBLASLT_MATRIX_LAYOUT_COLS, 3) \
  X(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 5) X(CUBLASLT_MATRIX_LAYOUT_BATCH_MODE, 8) \
  X(CUBLASLT_BATCH_MODE_POINTER_ARRAY, 1) X(CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, 0)

// The calls that gtime makes.
#define GTIME_CUBLAS_QUERIES(X) \
  X(cublasGetProperty, (int type, int* value)) \
  X(cublasGetMathMode, (void* handle, int* mode))
#define GTIME_CUBLAS_LT_QUERIES(X) \
  X(cublasLtGetProperty,              (int type, int* value)) \
  X(cublasLtMatrixLayoutGetAttribute, (void* layout, int attr, void* buf, size_t bytes, size_t* written)) \
  X(cublasLtMatmulDescGetAttribute,   (void* desc, int attr, void* buf, size_t bytes, size_t* written))

// The hooked calls. rocBLAS has none of these signatures.
#define GTIME_TYPED(I) \
  GTIME_HEAD(I), const void* a, int a_type, I lda, const void* b, int b_type, I ldb, const void* beta, \
  void* c, int c_type, I ldc
#define GTIME_GIVEN_TYPED GTIME_GIVEN_HEAD, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc
#define GTIME_GEMM_TYPED(I) (GTIME_TYPED(I)), (GTIME_GIVEN_TYPED)
#define GTIME_GEMM_EX(I) (GTIME_TYPED(I), int compute_type, int algo), (GTIME_GIVEN_TYPED, compute_type, algo)
#define GTIME_GEMM_BATCHED_EX(I) \
  (GTIME_TYPED(I), I batch_count, int compute_type, int algo), (GTIME_GIVEN_TYPED, batch_count, compute_type, algo)
#define GTIME_GEMM_STRIDED_EX(I) \
  (GTIME_HEAD(I), const void* a, int a_type, I lda, long long stride_a, const void* b, int b_type, I ldb, \
   long long stride_b, const void* beta, void* c, int c_type, I ldc, long long stride_c, I batch_count, \
   int compute_type, int algo), \
  (GTIME_GIVEN_HEAD, a, a_type, lda, stride_a, b, b_type, ldb, stride_b, beta, c, c_type, ldc, stride_c, \
   batch_count, compute_type, algo)
#define GTIME_GROUPED_HEAD(I) \
  void* handle, const void* transa, const void* transb, const I* m, const I* n, const I* k, const void* alpha
#define GTIME_GEMM_GROUPED(I) \
  (GTIME_GROUPED_HEAD(I), const void* a, const I* lda, const void* b, const I* ldb, const void* beta, \
   const void* c, const I* ldc, I group_count, const I* group_size), \
  (GTIME_GIVEN_HEAD, a, lda, b, ldb, beta, c, ldc, group_count, group_size)
#define GTIME_GEMM_GROUPED_EX(I) \
  (GTIME_GROUPED_HEAD(I), const void* a, int a_type, const I* lda, const void* b, int b_type, const I* ldb, \
   const void* beta, const void* c, int c_type, const I* ldc, I group_count, const I* group_size, int compute_type), \
  (GTIME_GIVEN_TYPED, group_count, group_size, compute_type)

#define GTIME_GEMMS_OF(X, stem, plain, type) \
  GTIME_BOTH_WIDTHS(X, plain,                on_gemm<type>,    GTIME_GEMM) \
  GTIME_BOTH_WIDTHS(X, stem##Batched,        on_batched<type>, GTIME_GEMM_BATCHED) \
  GTIME_BOTH_WIDTHS(X, stem##StridedBatched, on_batched<type>, GTIME_GEMM_STRIDED)

#define GTIME_CUBLAS_CALLS(X) \
  GTIME_GEMMS_OF(X, cublasHgemm,   cublasHgemm,    CUDA_R_16F) \
  GTIME_GEMMS_OF(X, cublasSgemm,   cublasSgemm_v2, CUDA_R_32F) \
  GTIME_GEMMS_OF(X, cublasDgemm,   cublasDgemm_v2, CUDA_R_64F) \
  GTIME_GEMMS_OF(X, cublasCgemm,   cublasCgemm_v2, CUDA_C_32F) \
  GTIME_GEMMS_OF(X, cublasZgemm,   cublasZgemm_v2, CUDA_C_64F) \
  GTIME_BOTH_WIDTHS(X, cublasSgemmEx,              on_typed,               GTIME_GEMM_TYPED) \
  GTIME_BOTH_WIDTHS(X, cublasCgemmEx,              on_typed,               GTIME_GEMM_TYPED) \
  GTIME_BOTH_WIDTHS(X, cublasGemmEx,               on_gemm_ex,             GTIME_GEMM_EX) \
  GTIME_BOTH_WIDTHS(X, cublasGemmBatchedEx,        on_batched_ex,          GTIME_GEMM_BATCHED_EX) \
  GTIME_BOTH_WIDTHS(X, cublasGemmStridedBatchedEx, on_batched_ex,          GTIME_GEMM_STRIDED_EX) \
  GTIME_BOTH_WIDTHS(X, cublasSgemmGroupedBatched,  on_grouped<CUDA_R_32F>, GTIME_GEMM_GROUPED) \
  GTIME_BOTH_WIDTHS(X, cublasDgemmGroupedBatched,  on_grouped<CUDA_R_64F>, GTIME_GEMM_GROUPED) \
  GTIME_BOTH_WIDTHS(X, cublasGemmGroupedBatchedEx, on_grouped_ex,          GTIME_GEMM_GROUPED_EX) \
  GTIME_BOTH_WIDTHS(X, cublasSgemv_v2,             on_gemv<CUDA_R_32F>,    GTIME_GEMV) \
  GTIME_BOTH_WIDTHS(X, cublasDgemv_v2,             on_gemv<CUDA_R_64F>,    GTIME_GEMV) \
  GTIME_BOTH_WIDTHS(X, cublasCgemv_v2,             on_gemv<CUDA_C_32F>,    GTIME_GEMV) \
  GTIME_BOTH_WIDTHS(X, cublasZgemv_v2,             on_gemv<CUDA_C_64F>,    GTIME_GEMV)

#define GTIME_CUBLAS_LT_CALLS(X) GTIME_APPLY(X, cublasLtMatmul, on_matmul, GTIME_LT_MATMUL)
// clang-format on

namespace gtime::cublas {

#define GTIME_CONSTANT(name, value) inline constexpr int name = value;
GTIME_CUBLAS_CONSTANTS(GTIME_CONSTANT)  // NOLINT(readability-identifier-naming): NVIDIA's names

// Before these, a compute type was a data type.
inline constexpr int kOldestVersion = 11;
inline constexpr int kNewestVersion = 13;

}  // namespace gtime::cublas
