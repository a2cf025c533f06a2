// Calls the stand-ins for cuBLAS and NCCL.

#include <dlfcn.h>

#include <array>
#include <cstdio>

#include "stand_ins/stand_ins.hpp"
#include "support/gpu.hpp"
#include "support/scenario.hpp"

namespace gtime::programs {
namespace {

using namespace cublas;

constexpr int kFloat32 = 7;

// One size, or the sizes of two groups.
struct Size {
  explicit Size(int first, int second) : narrow{first, second}, wide{first, second} {}
  // NOLINTBEGIN(google-explicit-constructor)
  operator int() const { return narrow[0]; }
  operator int64_t() const { return wide[0]; }
  operator const int*() const { return narrow.data(); }
  operator const int64_t*() const { return wide.data(); }
  operator const void*() const { return narrow.data(); }
  // NOLINTEND(google-explicit-constructor)

  std::array<int, 2> narrow;
  std::array<int64_t, 2> wide;
};

void* numbered(intptr_t number) { return reinterpret_cast<void*>(number); }  // NOLINT

template <class Function>
Function* reach(const Arguments& arguments, const char* library, const char* name,
                Function* linked) {
  if (arguments.at(0) == "linked") return linked;
  return reinterpret_cast<Function*>(dlsym(dlopen(library, RTLD_LAZY | RTLD_NOLOAD), name));
}

BlasHandle blas_handle(const char* kernel = "gemm") {
  use_primary_context();
  return {.kernel = load_kernel(kernel), .ns = kKernelNs};
}

int sgemm(BlasHandle& blas, int m, int n = 1024, int k = 1024) {
  return cublasSgemm_v2(&blas, 0, 0, m, n, k, nullptr, nullptr, m, nullptr, k, nullptr, nullptr, m);
}

int matmul(BlasHandle& blas, MatrixLayout a, MatrixLayout d, int32_t compute = CUBLAS_COMPUTE_32F) {
  return cublasLtMatmul(&blas, &compute, nullptr, nullptr, &a, nullptr, nullptr, nullptr, nullptr,
                        &d, nullptr, &d, nullptr, nullptr, 0, nullptr);
}

// Each with 5x7x11, in batches of 3; a second group has 4 of 2x2x2.
SCENARIO(every_product) {
  BlasHandle blas = blas_handle();
  blas.prints_arguments = true;
  void* const handle = &blas;
  const Size transa(0, 0), transb(1, 1), m(5, 2), n(7, 2), k(11, 2), group_size(3, 4);  // NOLINT
  const Size lda(21, 21), ldb(22, 22), ldc(23, 23);                                     // NOLINT
  const auto [alpha, beta, a, b, c, x, y] =
      std::array{numbered(31), numbered(32), numbered(33), numbered(34),
                 numbered(35), numbered(36), numbered(37)};
  const auto [trans, batch_count, group_count, stride_a, stride_b, stride_c, incx, incy, algo] =
      std::array{1, 3, 2, 41, 42, 43, 44, 45, 46};
  const auto [a_type, b_type, c_type, compute_type] =
      std::array{CUDA_R_16BF, CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F};
#define GTIME_MAKE_CALL(name, handler, parameters, given) \
  std::printf("%d\n", reach(arguments, "libcublas.so", #name, name) given);
  GTIME_CUBLAS_CALLS(GTIME_MAKE_CALL)
#undef GTIME_MAKE_CALL
  CHECK(cuCtxSynchronize());
}

SCENARIO(types) {
  BlasHandle blas = blas_handle();
  sgemm(blas, 1);
  blas.math_mode = CUBLAS_TF32_TENSOR_OP_MATH | CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
  sgemm(blas, 2);
  matmul(blas, {3, 8, CUDA_R_32F}, {3, 16}, CUBLAS_COMPUTE_32F_FAST_TF32);
  matmul(blas, {8, 4, CUDA_R_8F_E4M3}, {4, 16, CUDA_R_16BF, 6});
  constexpr int kUnknownType = 999;
  matmul(blas, {5, 8, kUnknownType}, {5, 16});
  constexpr int kGrouped = 2;
  matmul(blas, {6, 8, CUDA_R_16F}, {6, 16, CUDA_R_16F, 4, kGrouped});
  sgemm(blas, -7);
  std::printf("%d\n", cublasSgemmGroupedBatched(nullptr, nullptr, nullptr, nullptr, nullptr,
                                                nullptr, nullptr, nullptr, nullptr, nullptr,
                                                nullptr, nullptr, nullptr, nullptr, 1, nullptr));
  CHECK(cuCtxSynchronize());
}

// Steps of two sizes with one kernel and grid, each followed by a second kernel, and of a kernel
// that no library launches. The argument names the first.
SCENARIO(steps) {
  BlasHandle blas = blas_handle(arguments.at(0).c_str());
  blas.second = load_kernel("reduce");
  CUfunction own = load_kernel("own");
  const int scale = arguments.size() > 2 ? std::stoi(arguments[2]) : 1;
  for (int step = 0; step < std::stoi(arguments.at(1)); ++step) {
    for (const int m : {1001, 4004}) {
      blas.ns = scale * kKernelNs * m / 1001;
      sgemm(blas, m);
    }
    launch(own, kKernelNs);
    CHECK(cuCtxSynchronize());
  }
}

// Products of one size, for which the library picks two kernels, as it does for two layouts.
SCENARIO(two_kernels) {
  BlasHandle fast = blas_handle("fast");
  BlasHandle slow = blas_handle("slow");
  slow.ns = 4 * fast.ns;
  for (int round = 0; round < kBatchLaunches; ++round) {
    sgemm(fast, 1001);
    sgemm(slow, 1001);
  }
  CHECK(cuCtxSynchronize());
}

// Each product has a size of its own, and the second loop begins past gtime's limit on sizes.
SCENARIO(two_loops_of_sizes) {
  BlasHandle blas = blas_handle();
  blas.ns = 20'000;
  const int each = std::stoi(arguments.at(0));
  for (int m = 1; m <= each; ++m) sgemm(blas, m);
  for (int m = 1; m <= each; ++m) sgemm(blas, each + m);
  CHECK(cuCtxSynchronize());
}

// The last two sizes are in a graph and in its update, and all have a second kernel.
SCENARIO(many_sizes) {
  BlasHandle blas = blas_handle();
  blas.ns = 20'000;
  blas.second = load_kernel("reduce");
  blas.stream = create_stream();
  const int last = std::stoi(arguments.at(0));
  for (int m = 1; m < last - 1; ++m) sgemm(blas, m);
  const auto capture = [&](int m) {
    CUgraph graph = nullptr;
    CHECK(cuStreamBeginCapture(blas.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    sgemm(blas, m);
    CHECK(cuStreamEndCapture(blas.stream, &graph));
    return graph;
  };
  CUgraphExec exec = nullptr;
  CHECK(cuGraphInstantiateWithFlags(&exec, capture(last - 1), 0));
  CHECK(cuGraphLaunch(exec, blas.stream));
  CUgraphExecUpdateResultInfo result{};
  CHECK(cuGraphExecUpdate(exec, capture(last), &result));
  CHECK(cuGraphLaunch(exec, blas.stream));
  CHECK(cuCtxSynchronize());
}

// Replays a capture as it is, as a clone, or as another graph's child.
SCENARIO(captured) {
  BlasHandle blas = blas_handle();
  blas.stream = create_stream();
  CUgraph graph = nullptr;
  CHECK(cuStreamBeginCapture(blas.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  sgemm(blas, 128);
  sgemm(blas, 256);
  CHECK(cuStreamEndCapture(blas.stream, &graph));
  CUgraph outer = graph;
  CUgraphNode child = nullptr;
  if (arguments.at(0) == "clone") CHECK(cuGraphClone(&outer, graph));
  if (arguments.at(0) == "child") {
    CHECK(cuGraphCreate(&outer, 0));
    CHECK(cuGraphAddChildGraphNode(&child, outer, nullptr, 0, graph));
  }
  CUgraphExec exec = nullptr;
  CHECK(cuGraphInstantiateWithFlags(&exec, outer, 0));
  for (int replay = 0; replay < kBatchLaunches; ++replay) CHECK(cuGraphLaunch(exec, blas.stream));
  CHECK(cuCtxSynchronize());
}

Communicator communicator_of(int ranks, uint64_t ns = kKernelNs) {
  use_primary_context();
  return {ranks, load_kernel("ncclDevKernel"), ns};
}

// Each with 1,000 floats, among 4 ranks.
SCENARIO(every_collective) {
  Communicator four = communicator_of(4);
  void* const comm = &four;
  const auto [sendbuff, recvbuff, buff, stream, config, info] = std::array<void*, 6>{};
  const auto [count, datatype, op, root, peer] = std::array{1000, kFloat32, 0, 1, 2};
#define GTIME_MAKE_CALL(name, handler, parameters, given) \
  std::printf("%d\n", reach(arguments, "libnccl.so", #name, name) given);
  GTIME_NCCL_CALLS(GTIME_MAKE_CALL)
#undef GTIME_MAKE_CALL
  std::printf("%d\n", ncclSend(nullptr, 1, kFloat32, 0, nullptr, nullptr));
  CHECK(cuCtxSynchronize());
}

SCENARIO(groups) {
  Communicator one = communicator_of(4);
  Communicator other = communicator_of(4);
  const auto in_group = [](const auto& work) {
    ncclGroupStart();
    work();
    ncclGroupEnd();
  };
  const auto all_reduce = [](Communicator& comm, size_t count) {
    ncclAllReduce(nullptr, nullptr, count, kFloat32, 0, &comm, nullptr);
  };
  const auto exchange = [&](int peer) {
    ncclSend(nullptr, 10, kFloat32, peer, &one, nullptr);
    ncclRecv(nullptr, 10, kFloat32, peer, &one, nullptr);
  };
  ncclGroupStart();
  all_reduce(one, 7);
  ncclGroupSimulateEnd(nullptr);
  in_group([&] {
    all_reduce(one, 100);
    in_group([&] { all_reduce(one, 200); });
  });
  in_group([&] {
    for (Communicator* comm : {&one, &other}) all_reduce(*comm, 1000);
  });
  in_group([&] { exchange(1); });
  in_group([&] {
    for (int peer = 0; peer < one.ranks; ++peer) exchange(peer);
  });
  in_group([&] {
    all_reduce(one, 5);
    ncclBcast(nullptr, 2, kFloat32, 0, &one, nullptr);
  });
  CHECK(cuCtxSynchronize());
}

// Steps with an all-reduce of 4 ms among 8 ranks, of which a product of 3 ms hides part.
SCENARIO(overlap) {
  Communicator eight = communicator_of(8, 4'000'000);
  BlasHandle blas = blas_handle();
  blas.ns = 3'000'000;
  blas.stream = create_stream();
  CUstream beside = create_stream();
  for (int step = 0; step < 30; ++step) {
    ncclAllReduce(nullptr, nullptr, 100'000'000, kFloat32, 0, &eight, beside);
    sgemm(blas, 1024);
    CHECK(cuCtxSynchronize());
  }
}

}  // namespace
}  // namespace gtime::programs
