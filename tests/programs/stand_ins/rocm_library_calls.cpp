// Calls the stand-ins for rocBLAS, hipBLAS, hipBLASLt and RCCL.

#include <dlfcn.h>

#include <array>
#include <thread>
#include <vector>

#include "stand_ins/rocm_stand_ins.hpp"
#include "support/scenario.hpp"

namespace gtime::programs {
namespace {

using namespace rocblas;

constexpr int kTranspose = 112;

void* numbered(intptr_t number) { return reinterpret_cast<void*>(number); }  // NOLINT

template <class Function>
Function* reach(const Arguments& arguments, const char* library, const char* name,
                Function* linked) {
  if (arguments.at(0) == "linked") return linked;
  return reinterpret_cast<Function*>(dlsym(dlopen(library, RTLD_LAZY | RTLD_NOLOAD), name));
}

RocblasHandle blas_handle() { return {new_stub("Cijk_Ailk_Bljk_SB")}; }

void synchronize() { CHECK(hipStreamSynchronize(nullptr)); }

int sgemm(RocblasHandle* blas, int m) {
  return hipblasSgemm(blas, rocblas_operation_none, rocblas_operation_none, m, 16, 8, nullptr,
                      nullptr, m, nullptr, 8, nullptr, nullptr, m);
}

void* layout_of(int type, uint64_t rows, uint64_t columns) {
  void* layout = nullptr;
  CHECK(hipblasLtMatrixLayoutCreate(&layout, type, rows, columns, 1));
  return layout;
}

template <class Value>
void* with(void* layout, int attribute, Value value, size_t bytes = sizeof(Value)) {
  std::printf("%d\n", hipblasLtMatrixLayoutSetAttribute(layout, attribute, &value, bytes));
  return layout;
}

void multiply(RocblasHandle& blas, void* a, void* d, int compute_type = HIPBLAS_COMPUTE_32F) {
  void* matmul = nullptr;
  CHECK(hipblasLtMatmulDescCreate(&matmul, compute_type, HIP_R_32F));
  CHECK(hipblasLtMatmul(&blas, matmul, nullptr, nullptr, a, nullptr, nullptr, nullptr, nullptr,
                        nullptr, nullptr, d, nullptr, nullptr, 0, nullptr));
  CHECK(hipblasLtMatmulDescDestroy(matmul));
}

// As PyTorch does, with descriptors that serve one call.
void multiply_once(RocblasHandle& blas, void* a, void* d, int compute_type = HIPBLAS_COMPUTE_32F) {
  multiply(blas, a, d, compute_type);
  for (void* layout : {a, d}) CHECK(hipblasLtMatrixLayoutDestroy(layout));
}

// Each with 5x7x11, in batches of 3.
SCENARIO(every_product) {
  RocblasHandle blas = blas_handle();
  blas.prints_arguments = true;
  void* const handle = &blas;
  const auto [transa, transb, trans, m, n, k, batch_count] =
      std::array{rocblas_operation_none, kTranspose, kTranspose, 5, 7, 11, 3};
  const auto [alpha, beta, a, b, c, d, x, y] =
      std::array{numbered(31), numbered(32), numbered(33), numbered(34),
                 numbered(35), numbered(36), numbered(37), numbered(38)};
  const auto [lda, ldb, ldc, ldd, stride_a, stride_b, stride_c, stride_d] =
      std::array{21, 22, 23, 24, 41, 42, 43, 44};
  const auto [incx, incy, algo, solution_index, flags] = std::array{45, 46, 47, 48, 49};
  const auto [a_type, b_type, c_type, d_type, compute_type] =
      std::array{rocblas_datatype_bf16_r, rocblas_datatype_f16_r, rocblas_datatype_i8_r,
                 rocblas_datatype_f64_r, rocblas_datatype_f32_r};
#define GTIME_MAKE_CALL(name, handler, parameters, given) \
  std::printf("%d\n", reach(arguments, "librocblas.so", #name, name) given);
  GTIME_ROCBLAS_CALLS(GTIME_MAKE_CALL)
#undef GTIME_MAKE_CALL
  synchronize();
}

SCENARIO(through_hipblas) {
  RocblasHandle blas = blas_handle();
  for (int call = 0; call < kBatchLaunches; ++call) sgemm(&blas, 1024);
  blas.math_mode = rocblas_xf32_xdl_math_op;
  sgemm(&blas, 2048);
  rocblas_sgemv(&blas, rocblas_operation_none, 5, 7, nullptr, nullptr, 5, nullptr, 1, nullptr,
                nullptr, 1);
  std::printf("%d\n", sgemm(nullptr, 1));
  synchronize();
}

// The arguments are pairs of a data type and a compute type. The m of each is its place among them.
SCENARIO(types) {
  RocblasHandle blas = blas_handle();
  for (size_t m = 1; 2 * m <= arguments.size(); ++m) {
    multiply_once(blas, layout_of(std::stoi(arguments[2 * m - 2]), m, 64),
                  layout_of(HIP_R_32F, m, 32), std::stoi(arguments[2 * m - 1]));
  }
  synchronize();
}

SCENARIO(layouts) {
  RocblasHandle blas = blas_handle();
  const auto result = [](uint64_t m) { return layout_of(HIP_R_16F, m, 16); };
  multiply_once(blas, layout_of(HIP_R_16F, 8, 1), result(1));
  multiply_once(blas, layout_of(HIP_R_16F, 2, 8),
                with(result(2), HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT, int32_t{6}));
  // The library refuses so short a value.
  multiply_once(blas, layout_of(HIP_R_16F, 3, 8),
                with(result(3), HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT, int32_t{6}, 1));

  void* a = layout_of(HIP_R_16F, 4, 8);
  void* d = result(4);
  multiply(blas, a, d);
  for (void* layout : {a, d}) with(layout, HIPBLASLT_MATRIX_LAYOUT_ROWS, uint64_t{5});
  with(a, HIPBLASLT_MATRIX_LAYOUT_COLS, uint64_t{9});
  with(a, HIPBLASLT_MATRIX_LAYOUT_TYPE, HIP_R_16BF);
  multiply_once(blas, a, d);
  // The stand-in does not mind that these are gone, and gtime must have forgotten them.
  multiply(blas, a, d);
  std::printf("%d\n", hipblasLtMatrixLayoutCreate(nullptr, HIP_R_16F, 1, 1, 1));
  synchronize();
}

// Keeps so many layouts, multiplies with each, and then once more after all are destroyed.
SCENARIO(many_layouts) {
  RocblasHandle blas = blas_handle();
  std::vector<void*> kept(std::stoi(arguments.at(0)));
  for (void*& layout : kept) layout = layout_of(HIP_R_16F, 32, 32);
  for (size_t at = 0; at < kept.size(); at += kept.size() / 100) multiply(blas, kept[at], kept[at]);
  for (void* layout : kept) CHECK(hipblasLtMatrixLayoutDestroy(layout));
  multiply_once(blas, layout_of(HIP_R_16F, 64, 8), layout_of(HIP_R_16F, 64, 16));
  synchronize();
}

SCENARIO(threads) {
  RocblasHandle blas = blas_handle();
  std::vector<std::jthread> threads;
  for (uint64_t m = 1; m <= 4; ++m) {
    threads.emplace_back([&blas, m] {
      for (int call = 0; call < 100; ++call)
        multiply_once(blas, layout_of(HIP_R_16F, m, 8), layout_of(HIP_R_16F, m, 16));
      synchronize();
    });
  }
}

// Each among 4 ranks, and with 1,000 floats unless each rank has a count of its own.
SCENARIO(every_collective) {
  constexpr int kFloat32 = 7;
  RcclCommunicator four{new_stub("ncclDevKernel_Generic"), 4};
  void* comm = &four;
  const auto [sendbuff, recvbuff, stream, acc] = std::array<void*, 4>{};
  const auto [count, datatype, op] = std::array{1000, kFloat32, 0};
  const std::array<size_t, 4> sent{1, 2, 3, 4};
  const std::array<size_t, 4> received{10, 0, 20, 30};
  const auto [sendcounts, recvcounts, sdispls, rdispls] =
      std::array<const size_t*, 4>{sent.data(), received.data()};
#define GTIME_MAKE_CALL(name, handler, parameters, given) \
  std::printf("%d\n", reach(arguments, "librccl.so", #name, name) given);
  GTIME_RCCL_CALLS(GTIME_MAKE_CALL)
  GTIME_MAKE_CALL(ncclAllReduce, , , (sendbuff, recvbuff, count, datatype, op, comm, stream))
  comm = nullptr;
  GTIME_RCCL_CALLS(GTIME_MAKE_CALL)
#undef GTIME_MAKE_CALL
  synchronize();
}

}  // namespace
}  // namespace gtime::programs
