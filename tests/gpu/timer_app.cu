// Times kernels of known length with <gtime/timer.hpp>, and prints a line "NAME VALUE" for each
// thing that it finds. Times are in milliseconds.

#include <cstdio>
#include <cstdlib>
#include <gtime/timer.hpp>

static_assert(gtime::Timer::backend() == gtime::TimerBackend::cuda, "nvcc chooses CUDA");

namespace {

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorName(result));
  std::exit(1);
}

void print(const char* name, double value) { std::printf("%s %f\n", name, value); }

// In memory, so that one graph can last another time at each replay.
__device__ unsigned spin_ms;

void set_spin(unsigned milliseconds) {
  check(cudaMemcpyToSymbol(spin_ms, &milliseconds, sizeof milliseconds));
  check(cudaDeviceSynchronize());
}

__device__ unsigned long long now_ns() {
  unsigned long long ns;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
  return ns;
}

__global__ void spin() {
  for (const auto end = now_ns() + spin_ms * 1000000ULL; now_ns() < end;) {
  }
}

void time_streams(cudaStream_t busy, cudaStream_t idle) {
  gtime::Timer timer;
  gtime::Timer wrong_stream;
  set_spin(200);
  wrong_stream.start(idle);
  timer.start(busy);
  spin<<<1, 1, 0, busy>>>();
  wrong_stream.stop();
  timer.stop();
  print("ready_at_once", timer.ready());
  print("error_after_poll", cudaGetLastError());

  spin<<<1, 4096, 0, idle>>>();
  const cudaError_t bad_launch = cudaPeekAtLastError();
  timer.ready();
  print("own_error_kept", bad_launch != cudaSuccess && cudaGetLastError() == bad_launch);

  print("kernel", timer.elapsed().count());
  print("wrong_stream", wrong_stream.elapsed().count());

  set_spin(20);
  timer.start();
  for (int i = 0; i < 5; ++i) spin<<<1, 1>>>();
  timer.stop();
  print("mean", timer.mean(5).count());
}

void time_replays(cudaStream_t stream) {
  gtime::Timer timer;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  spin<<<1, 1, 0, stream>>>();
  timer.start(stream, gtime::RecordFlags::external);
  spin<<<1, 1, 0, stream>>>();
  timer.stop();
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  try {
    print("ready_before_replay", timer.ready());
  } catch (const gtime::TimerError& error) {
    print("ready_before_replay", error.code());
  }

  const auto replay = [&](const char* name, unsigned milliseconds) {
    set_spin(milliseconds);
    check(cudaGraphLaunch(executable, stream));
    print(name, timer.elapsed().count());
  };
  replay("first_replay", 20);
  replay("second_replay", 50);
}

}  // namespace

int main() {
  cudaStream_t busy = nullptr;
  cudaStream_t idle = nullptr;
  check(cudaStreamCreateWithFlags(&busy, cudaStreamNonBlocking));
  check(cudaStreamCreateWithFlags(&idle, cudaStreamNonBlocking));
  // The first launch loads the code.
  spin<<<1, 1>>>();
  time_streams(busy, idle);
  time_replays(busy);
  check(cudaGetLastError());
}
