// An ordinary CUDA program that launches in each way that the runtime offers. It prints a checksum
// of what it computed.

#include <cuda.h>
#include <cudaTypedefs.h>

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

#define CHECK(call)                                                 \
  do {                                                              \
    if (const int error = (call)) {                                 \
      std::fprintf(stderr, "line %d: error %d\n", __LINE__, error); \
      std::exit(1);                                                 \
    }                                                               \
  } while (false)

constexpr int kSide = 2048;
constexpr int kCount = kSide * kSide;
constexpr int kThreads = 256;
constexpr int kBlocks = kCount / kThreads;

__global__ void fill(float* values) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  values[i] = static_cast<float>(i % 7);
}

template <class T>
__global__ void saxpy(T* values, T factor) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  values[i] = factor * values[i] + 1;
}

namespace linalg {
__global__ void multiply(const float* a, float* product) {
  const unsigned row = blockIdx.y * blockDim.y + threadIdx.y;
  const unsigned column = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < kSide; ++k) sum += a[row * kSide + k] * a[k * kSide + column];
  product[row * kSide + column] = sum;
}
}  // namespace linalg

enum Stream { kBusy, kIdle, kOnlyLaunch };

template <int Microseconds, Stream>
__global__ void spin() {
  const auto now = [] {
    unsigned long long ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
  };
  for (const auto end = now() + Microseconds * 1000ULL; now() < end;) {
  }
}

template <int Microseconds>
void spin_each_way() {
  constexpr int kRepeats = 50;
  for (int i = 0; i < kRepeats; ++i) spin<Microseconds, kBusy><<<1, 1>>>();
  for (int i = 0; i < kRepeats; ++i) {
    CHECK(cudaDeviceSynchronize());
    spin<Microseconds, kIdle><<<1, 1>>>();
  }
  CHECK(cudaDeviceSynchronize());
  spin<Microseconds, kOnlyLaunch><<<1, 1>>>();
  CHECK(cudaDeviceSynchronize());
}

void launch_each_way(float* values) {
  float factor = 0.5F;
  void* arguments[] = {&values, &factor};
  const auto* kernel = reinterpret_cast<const void*>(saxpy<float>);
  saxpy<<<kBlocks, kThreads>>>(values, factor);
  CHECK(cudaLaunchKernel(kernel, kBlocks, kThreads, arguments));
  CHECK(cudaLaunchCooperativeKernel(kernel, 1, kThreads, arguments));
  cudaLaunchConfig_t config{};
  config.gridDim = kBlocks;
  config.blockDim = kThreads;
  CHECK(cudaLaunchKernelEx(&config, saxpy<float>, values, factor));

  PFN_cuLaunchKernel_v4000 driver_launch = nullptr;
  CHECK(cudaGetDriverEntryPointByVersion("cuLaunchKernel", reinterpret_cast<void**>(&driver_launch),
                                         12000, cudaEnableDefault));
  cudaFunction_t function = nullptr;
  CHECK(cudaGetFuncBySymbol(&function, kernel));
  CHECK(driver_launch(function, kBlocks, 1, 1, kThreads, 1, 1, 0, nullptr, arguments, nullptr));
}

// A failed launch is not counted, and its error is still there for the program to find.
void launch_badly(float* values) {
  fill<<<1, 4096>>>(values);
  std::printf("bad launch: %s\n", cudaGetErrorName(cudaGetLastError()));
}

int main() {
  float* values = nullptr;
  float* product = nullptr;
  CHECK(cudaMalloc(&values, kCount * sizeof(float)));
  CHECK(cudaMalloc(&product, kCount * sizeof(float)));
  fill<<<kBlocks, kThreads>>>(values);
  launch_badly(values);
  for (int i = 0; i < 20; ++i) {
    launch_each_way(values);
    linalg::multiply<<<dim3(kSide / 16, kSide / 16), dim3(16, 16)>>>(values, product);
  }
  std::vector<float> result(kCount);
  CHECK(cudaMemcpy(result.data(), product, kCount * sizeof(float), cudaMemcpyDeviceToHost));
  std::printf("checksum %.17g\n", std::accumulate(result.begin(), result.end(), 0.0));

  spin_each_way<10>();
  spin_each_way<100>();
  spin_each_way<1000>();

  // The runtime comes back from a reset with the same handles and new events behind them.
  CHECK(cudaDeviceReset());
  spin<200, kOnlyLaunch><<<1, 1>>>();
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaGetLastError());
}
