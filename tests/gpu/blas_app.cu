// Multiplies matrices with cuBLAS and cuBLASLt, as a user's program would.

#include <cublasLt.h>
#include <cublas_v2.h>

#include <cstdio>
#include <cstdlib>

namespace {

constexpr int kM = 4096;
constexpr int kN = 2048;
constexpr int kK = 1024;

void check(int status) {
  if (status == 0) return;
  std::fprintf(stderr, "a call failed with %d\n", status);
  std::exit(1);
}

}  // namespace

int main() {
  float* matrices[3] = {};
  for (float*& matrix : matrices) {
    check(cudaMalloc(&matrix, sizeof(float) * kM * kM));
    check(cudaMemset(matrix, 0, sizeof(float) * kM * kM));
  }
  const auto [a, b, c] = matrices;
  const float one = 1;
  const float zero = 0;
  cublasHandle_t blas = nullptr;
  cublasLtHandle_t lt = nullptr;
  cublasLtMatmulDesc_t product = nullptr;
  cublasLtMatrixLayout_t layouts[3] = {};
  check(cublasCreate(&blas));
  check(cublasLtCreate(&lt));
  check(cublasLtMatmulDescCreate(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  check(cublasLtMatrixLayoutCreate(&layouts[0], CUDA_R_16F, kM, kK, kM));
  check(cublasLtMatrixLayoutCreate(&layouts[1], CUDA_R_16F, kK, kN, kK));
  check(cublasLtMatrixLayoutCreate(&layouts[2], CUDA_R_16F, kM, kN, kM));
  for (int step = 0; step < 20; ++step) {
    check(
        cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, kM, kN, kK, &one, a, kM, b, kK, &zero, c, kM));
    check(cublasGemmStridedBatchedEx(blas, CUBLAS_OP_T, CUBLAS_OP_N, 512, 256, 128, &one, a,
                                     CUDA_R_16BF, 128, 512 * 128, b, CUDA_R_16BF, 128, 256 * 128,
                                     &zero, c, CUDA_R_16BF, 512, 512 * 256, 64, CUBLAS_COMPUTE_32F,
                                     CUBLAS_GEMM_DEFAULT));
    check(cublasLtMatmul(lt, product, &one, a, layouts[0], b, layouts[1], &zero, c, layouts[2], c,
                         layouts[2], nullptr, nullptr, 0, nullptr));
    check(cudaDeviceSynchronize());
  }
}
