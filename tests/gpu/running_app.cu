// running_job.py's protocol in C++. In a step, each of ARGV[1] threads launches on a stream of its
// own, replays a graph and checks the result. Now and then one makes its graph anew.

#include <cuda_runtime.h>
#include <poll.h>

#include <algorithm>
#include <atomic>
#include <barrier>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

namespace {

constexpr int kValues = 1 << 20;
constexpr int kBlock = 256;
constexpr int kAdds = 6;
constexpr int kStepsPerGraph = 1000;

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorName(result));
  std::_Exit(1);
}

__global__ void add(unsigned* values, unsigned more) {
  values[blockIdx.x * blockDim.x + threadIdx.x] += more;
}

__global__ void triple(unsigned* values) { values[blockIdx.x * blockDim.x + threadIdx.x] *= 3; }

class Worker {
 public:
  Worker() {
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    check(cudaMalloc(&values_, kValues * sizeof(unsigned)));
    check(cudaMallocHost(&last_, sizeof(unsigned)));
  }

  bool step() {
    if (steps_++ % kStepsPerGraph == 0) capture();
    check(cudaMemsetAsync(values_, 0, kValues * sizeof(unsigned), stream_));
    for (int i = 0; i < kAdds; ++i) add<<<kValues / kBlock, kBlock, 0, stream_>>>(values_, steps_);
    check(cudaGraphLaunch(graph_, stream_));
    check(cudaMemcpyAsync(last_, values_ + kValues - 1, sizeof(unsigned), cudaMemcpyDeviceToHost,
                          stream_));
    check(cudaStreamSynchronize(stream_));
    return *last_ == 9 * kAdds * steps_;
  }

 private:
  void capture() {
    if (graph_ != nullptr) check(cudaGraphExecDestroy(graph_));
    cudaGraph_t captured = nullptr;
    check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeThreadLocal));
    for (int i = 0; i < 2; ++i) triple<<<kValues / kBlock, kBlock, 0, stream_>>>(values_);
    check(cudaStreamEndCapture(stream_, &captured));
    check(cudaGraphInstantiate(&graph_, captured, 0));
    check(cudaGraphDestroy(captured));
  }

  cudaStream_t stream_ = nullptr;
  cudaGraphExec_t graph_ = nullptr;
  unsigned* values_ = nullptr;
  unsigned* last_ = nullptr;
  unsigned steps_ = 0;
};

bool has_input() {
  pollfd input{0, POLLIN, 0};
  return poll(&input, 1, 0) > 0;
}

}  // namespace

int main(int argc, char** argv) {
  const int threads = argc > 1 ? std::atoi(argv[1]) : 1;
  static std::barrier turn(threads);
  static std::atomic<int> wrong = 0;
  const auto step = [](Worker& worker) {
    turn.arrive_and_wait();
    if (!worker.step()) ++wrong;
    turn.arrive_and_wait();
  };
  for (int i = 1; i < threads; ++i) {
    std::thread([step] {
      for (Worker worker;;) step(worker);
    }).detach();
  }
  Worker worker;
  step(worker);
  std::setvbuf(stdin, nullptr, _IONBF, 0);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::puts("{}");
  for (char line[32]; std::fgets(line, sizeof line, stdin) != nullptr;) {
    const size_t wanted = std::atol(line);
    std::vector<long> times_ns;
    while (wanted > 0 ? times_ns.size() < wanted : !has_input()) {
      const auto began = std::chrono::steady_clock::now();
      step(worker);
      times_ns.push_back((std::chrono::steady_clock::now() - began).count());
    }
    if (wanted == 0 && std::fgets(line, sizeof line, stdin) == nullptr) break;
    std::sort(times_ns.begin(), times_ns.end());
    std::printf(R"({"steps": %zu, "wrong": %d, "median_ns": %ld, "longest_ns": %ld})"
                "\n",
                times_ns.size(), wrong.exchange(0), times_ns[times_ns.size() / 2], times_ns.back());
  }
}
