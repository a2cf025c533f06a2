// Stands in for hipBLAS, which passes its products on to rocBLAS.

#include "stand_ins/rocm_stand_ins.hpp"

int hipblasSgemm(void* handle, int transa, int transb, int m, int n, int k, const void* alpha,
                 const void* a, int lda, const void* b, int ldb, const void* beta, void* c,
                 int ldc) {
  const int status =
      rocblas_sgemm(handle, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
  return status == 0 ? 0 : gtime::rocblas::HIPBLAS_STATUS_NOT_INITIALIZED;
}
