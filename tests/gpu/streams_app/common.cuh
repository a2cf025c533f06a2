#pragma once

// The state, kernels and calls that all cases share.

#include <cuda.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#define CHECK(call) check((call), __LINE__)
#define DRIVER(function) driver_function<decltype(&function)>(#function)

using Clock = std::chrono::steady_clock;

constexpr uint64_t kMicrosecond = 1'000;
constexpr uint64_t kMillisecond = 1'000'000;
constexpr uint64_t kPatienceNs = 200 * kMillisecond;
constexpr std::chrono::nanoseconds kPatience(kPatienceNs);
constexpr size_t kMebibyte = size_t{1} << 20;
constexpr int kLargestBlock = 1024;
constexpr int kLargestBlocksPerMultiprocessor = 2;

struct DeviceState {
  int released_round;
  int gave_up;
  int arrived;
  int right_results;
};

struct PinnedState {
  int round;
  volatile int started;
  volatile int released;
};

DeviceState* device_state;
PinnedState* pinned_state;
int blocks_that_fill_the_card;

void check(int error, int line) {
  if (error != 0)
    throw std::runtime_error(std::to_string(error) + "_at_line_" + std::to_string(line));
}

template <class Function>
Function driver_function(const char* name) {
  void* function = nullptr;
  CHECK(cudaGetDriverEntryPointByVersion(name, &function, 12050, cudaEnableDefault));
  CHECK(function == nullptr);
  return reinterpret_cast<Function>(function);
}

template <class... Kernels>
void load(Kernels... kernels) {
  cudaFuncAttributes attributes;
  (CHECK(cudaFuncGetAttributes(&attributes, kernels)), ...);
}

void print(const char* key, double value) { std::printf(" %s=%.6g", key, value); }

double ms_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

void synchronize() {
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());
}

DeviceState read_state() {
  DeviceState state;
  CHECK(cudaMemcpy(&state, device_state, sizeof state, cudaMemcpyDeviceToHost));
  return state;
}

// Runs the work three times. The median is what a pause of the host does not move.
template <class Work>
void print_wall_time(Work work) {
  double times_ms[3];
  for (double& time_ms : times_ms) {
    const auto start = Clock::now();
    work();
    synchronize();
    time_ms = ms_since(start);
  }
  std::sort(std::begin(times_ms), std::end(times_ms));
  print("wall_ms", times_ms[1]);
  print("slowest_ms", times_ms[2]);
}

// Indexing past the streams made so far makes more.
class Streams {
 public:
  explicit Streams(size_t count, unsigned flags = cudaStreamNonBlocking) : flags_(flags) {
    grow_to(count);
  }
  Streams(const Streams&) = delete;
  ~Streams() {
    for (cudaStream_t stream : streams_) cudaStreamDestroy(stream);
  }

  cudaStream_t operator[](size_t index) {
    grow_to(index + 1);
    return streams_[index];
  }

 private:
  void grow_to(size_t count) {
    while (streams_.size() < count)
      CHECK(cudaStreamCreateWithFlags(&streams_.emplace_back(), flags_));
  }

  unsigned flags_;
  std::vector<cudaStream_t> streams_;
};

__device__ uint64_t now_ns() {
  uint64_t ns;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns) : : "memory");
  return ns;
}

__device__ void spin_for(uint64_t ns) {
  for (const uint64_t end = now_ns() + ns; now_ns() < end;) {
  }
}

// Once one waiter has given up, all do.
__device__ void await_round(volatile DeviceState* state, int round) {
  const uint64_t end = now_ns() + kPatienceNs;
  while (state->released_round < round && !state->gave_up)
    if (now_ns() > end) state->gave_up = 1;
}

__global__ void tiny() {}

__global__ void __launch_bounds__(kLargestBlock, kLargestBlocksPerMultiprocessor)
    busy(uint64_t ns) {
  spin_for(ns);
}

void launch_tiny_kernels(cudaStream_t stream) {
  for (int i = 0; i < 2000; ++i) tiny<<<1, 1, 0, stream>>>();
}

void release_by_copy(int round, cudaStream_t stream) {
  pinned_state->round = round;
  CHECK(cudaMemcpyAsync(&device_state->released_round, &pinned_state->round, sizeof(int),
                        cudaMemcpyHostToDevice, stream));
}

template <class Kernel, class... Arguments>
void launch_with(cudaLaunchAttribute attribute, int blocks, int threads, cudaStream_t stream,
                 Kernel kernel, Arguments... arguments) {
  const cudaLaunchConfig_t config{dim3(blocks), dim3(threads), 0, stream, &attribute, 1};
  CHECK(cudaLaunchKernelEx(&config, kernel, arguments...));
}
