// CUDA C++ loops with one common fault each, and the same with gtime's advice followed. It takes
// and prints what timed_loop.py does.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using Step = std::function<void(size_t)>;

constexpr int kValues = 1 << 24;
constexpr int kBlocks = 2048;
constexpr int kThreads = 256;

__global__ void relax(float* values, int count, int rounds) {
  for (int at = blockIdx.x * blockDim.x + threadIdx.x; at < count; at += gridDim.x * blockDim.x) {
    float value = values[at];
    for (int round = 0; round < rounds; ++round) value = value * 0.999f + 0.5f;
    values[at] = value;
  }
}

__global__ void scale(float* values) { values[threadIdx.x] *= 0.5f; }

float* values = nullptr;

void solve() { relax<<<kBlocks, kThreads>>>(values, kValues, 4000); }

void work_on_host(std::chrono::microseconds time) {
  for (const auto end = Clock::now() + time; Clock::now() < end;) {
  }
}

Step host_work(bool fixed) {
  return [=](size_t) {
    if (!fixed) work_on_host(std::chrono::microseconds(2000));
    relax<<<kBlocks, kThreads>>>(values, kValues, 4000);  // fault: host_work
    scale<<<1, kThreads>>>(values);
    if (fixed) work_on_host(std::chrono::microseconds(2000));
    cudaDeviceSynchronize();
  };
}

Step readback(bool fixed) {
  return [=](size_t) {
    solve();
    float residual = 0;
    for (int iteration = 0; iteration < 200; ++iteration) {
      scale<<<1, kThreads>>>(values);
      if (!fixed) cudaMemcpy(&residual, values, 4, cudaMemcpyDeviceToHost);  // fault: readback
    }
    cudaDeviceSynchronize();
  };
}

Step launches(bool fixed) {
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  const auto launch_all = [=] {
    for (int left = 500; left > 0; --left) scale<<<1, 32, 0, stream>>>(values);  // fault: launches
  };
  cudaGraphExec_t replay = nullptr;
  if (fixed) {
    cudaGraph_t graph = nullptr;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    launch_all();
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&replay, graph);
  }
  return [=](size_t) {
    fixed ? void(cudaGraphLaunch(replay, stream)) : launch_all();
    cudaStreamSynchronize(stream);
  };
}

Step allocation(bool fixed) {
  return [=](size_t) {
    float* scratch = values;
    if (!fixed) cudaMalloc(&scratch, size_t{1} << 30);  // fault: allocation
    relax<<<kBlocks, kThreads>>>(scratch, kValues, 1000);
    cudaDeviceSynchronize();
    if (!fixed) cudaFree(scratch);
  };
}

Step pinning(bool fixed) {
  float* kept = nullptr;
  cudaMallocHost(&kept, kValues);
  return [=](size_t) {
    float* buffer = kept;
    if (!fixed) cudaMallocHost(&buffer, kValues);  // fault: pinning
    cudaMemcpyAsync(values, buffer, kValues, cudaMemcpyHostToDevice);
    solve();
    cudaDeviceSynchronize();
    if (!fixed) cudaFreeHost(buffer);
  };
}

Step pageable(bool fixed) {
  float* input = nullptr;
  fixed ? void(cudaMallocHost(&input, kValues * 4)) : void(input = new float[kValues]());
  return [=](size_t) {
    cudaMemcpy(values, input, kValues * 4, cudaMemcpyHostToDevice);  // fault: pageable
    solve();
    cudaDeviceSynchronize();
  };
}

Step snapshot(bool fixed) {
  float* copy = new float[kValues]();
  return [=](size_t number) {
    solve();
    scale<<<1, kThreads>>>(values);
    if (number % (fixed ? 200 : 8) == 7)
      cudaMemcpy(copy, values, kValues * 4, cudaMemcpyDeviceToHost);  // fault: snapshot
    cudaDeviceSynchronize();
  };
}

Step grid(bool fixed) {
  return [=](size_t) {
    relax<<<fixed ? kBlocks : 8, kThreads>>>(values, kValues / 16, 1000);  // fault: grid
    cudaDeviceSynchronize();
  };
}

Step healthy(bool /*fixed*/) {
  return [](size_t) {
    solve();
    scale<<<1, kThreads>>>(values);
    cudaDeviceSynchronize();
  };
}

void run_case(const Step& step) {
  for (size_t number = 0; number < 4; ++number) step(number);
  std::vector<double> times_ns;
  const auto began = Clock::now();
  auto last = began;
  while (times_ns.size() < 40 || last - began < std::chrono::milliseconds(700)) {
    step(times_ns.size());
    const auto now = Clock::now();
    times_ns.push_back(std::chrono::duration<double, std::nano>(now - last).count());
    last = now;
  }
  std::sort(times_ns.begin(), times_ns.end());
  std::printf("{\"mean_ns\": %.0f, \"median_ns\": %.0f}\n",
              std::chrono::duration<double, std::nano>(last - began).count() / times_ns.size(),
              times_ns[times_ns.size() / 2]);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, Step (*)(bool)> cases = {
      {"host_work", host_work},   {"readback", readback}, {"launches", launches},
      {"allocation", allocation}, {"pinning", pinning},   {"pageable", pageable},
      {"snapshot", snapshot},     {"grid", grid},         {"healthy", healthy}};
  std::puts("{}");
  std::fflush(stdout);
  while (std::getchar() != EOF) {
  }
  cudaMalloc(&values, kValues * sizeof(float));
  for (const std::string argument : std::vector(argv + 1, argv + argc)) {
    const size_t colon = argument.find(':');
    run_case(cases.at(argument.substr(0, colon))(colon != std::string::npos));
  }
  return cudaDeviceSynchronize() == cudaSuccess ? EXIT_SUCCESS : EXIT_FAILURE;
}
