#pragma once

// The signatures that NVIDIA's and AMD's BLAS libraries share, each as (parameters), (arguments).
// `I` is the type of their sizes.

#include <cstddef>
#include <cstdint>

// clang-format off
#define GTIME_HEAD(I) void* handle, int transa, int transb, I m, I n, I k, const void* alpha
#define GTIME_GIVEN_HEAD handle, transa, transb, m, n, k, alpha
#define GTIME_GEMM(I) \
  (GTIME_HEAD(I), const void* a, I lda, const void* b, I ldb, const void* beta, void* c, I ldc), \
  (GTIME_GIVEN_HEAD, a, lda, b, ldb, beta, c, ldc)
#define GTIME_GEMM_BATCHED(I) \
  (GTIME_HEAD(I), const void* a, I lda, const void* b, I ldb, const void* beta, void* c, I ldc, I batch_count), \
  (GTIME_GIVEN_HEAD, a, lda, b, ldb, beta, c, ldc, batch_count)
#define GTIME_GEMM_STRIDED(I) \
  (GTIME_HEAD(I), const void* a, I lda, long long stride_a, const void* b, I ldb, long long stride_b, \
   const void* beta, void* c, I ldc, long long stride_c, I batch_count), \
  (GTIME_GIVEN_HEAD, a, lda, stride_a, b, ldb, stride_b, beta, c, ldc, stride_c, batch_count)
#define GTIME_GEMV(I) \
  (void* handle, int trans, I m, I n, const void* alpha, const void* a, I lda, const void* x, I incx, \
   const void* beta, void* y, I incy), (handle, trans, m, n, alpha, a, lda, x, incx, beta, y, incy)
#define GTIME_LT_MATMUL \
  (void* handle, void* compute_desc, const void* alpha, const void* a, void* a_desc, const void* b, \
   void* b_desc, const void* beta, const void* c, void* c_desc, void* d, void* d_desc, const void* algo, \
   void* workspace, size_t bytes, void* stream), \
  (handle, compute_desc, alpha, a, a_desc, b, b_desc, beta, c, c_desc, d, d_desc, algo, workspace, bytes, stream)

#define GTIME_APPLY(X, ...) X(__VA_ARGS__)
#define GTIME_BOTH_WIDTHS(X, name, handler, SIGNATURE) \
  GTIME_APPLY(X, name, handler, SIGNATURE(int)) GTIME_APPLY(X, name##_64, handler, SIGNATURE(int64_t))
// clang-format on
