// Measures what a launch costs: launch_loop THREADS KERNEL_NS ROUNDS
//
// Each round launches a batch in every variant, so all of them meet the same clocks and noise.
// For each variant it prints the median over rounds of the host time and of the time until the
// batch has finished, in nanoseconds a launch.

#include <cuda.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <barrier>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

namespace {

// Short enough never to fill the driver's queue, where a call would wait for the GPU.
constexpr size_t kBatch = 200;
constexpr int kWarmUpRounds = 10;

enum Variant { kDirect, kBarePair, kHooked, kHookedOther, kVariantCount };
constexpr std::array kVariantNames = {"direct", "bare_pair", "hooked", "hooked_other"};

std::string spin_kernel(const std::string& name) {
  return ".visible .entry " + name + R"((.param .u64 duration) {
  .reg .u64 now, end;
  .reg .pred early;
  ld.param.u64 end, [duration];
  setp.eq.u64 early, end, 0;
  @early ret;
  mov.u64 now, %globaltimer;
  add.u64 end, end, now;
again:
  mov.u64 now, %globaltimer;
  setp.lt.u64 early, now, end;
  @early bra again;
  ret;
}
)";
}

void check(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  std::fprintf(stderr, "launch_loop: CUDA error %d\n", result);
  std::_Exit(1);
}

// The driver's own function, found with glibc's dlsym so that no preload can wrap it.
decltype(&cuLaunchKernel) unhooked_launch() {
  auto* lookup = reinterpret_cast<decltype(&dlsym)>(dlvsym(RTLD_DEFAULT, "dlsym", "GLIBC_2.2.5"));
  return reinterpret_cast<decltype(&cuLaunchKernel)>(
      lookup(dlopen("libcuda.so.1", RTLD_LAZY), "cuLaunchKernel"));
}

struct Setup {
  CUcontext context = nullptr;
  CUfunction kernel = nullptr;
  CUfunction other_kernel = nullptr;
  decltype(&cuLaunchKernel) direct = nullptr;
  uint64_t kernel_ns = 0;
  int rounds = 0;
};

struct Samples {
  std::vector<double> host_ns;
  std::vector<double> finished_ns;
};
using Results = std::array<Samples, kVariantCount>;

void measure(const Setup& setup, std::barrier<>& together, Results& results) {
  check(cuCtxSetCurrent(setup.context));
  CUstream stream = nullptr;
  check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  std::vector<CUevent> events(2 * kBatch);
  for (CUevent& event : events) check(cuEventCreate(&event, CU_EVENT_DEFAULT));
  uint64_t kernel_ns = setup.kernel_ns;
  void* parameter = &kernel_ns;

  for (int round = -kWarmUpRounds; round < setup.rounds; ++round) {
    for (int turn = 0; turn < kVariantCount; ++turn) {
      const int variant = (round + kWarmUpRounds + turn) % kVariantCount;
      const auto launch = variant >= kHooked ? cuLaunchKernel : setup.direct;
      CUfunction kernel = variant == kHookedOther ? setup.other_kernel : setup.kernel;
      together.arrive_and_wait();
      const auto began = std::chrono::steady_clock::now();
      const auto each_ns = [&] {
        return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - began)
                   .count() /
               kBatch;
      };
      for (size_t i = 0; i < kBatch; ++i) {
        if (variant == kBarePair) check(cuEventRecord(events[2 * i], stream));
        check(launch(kernel, 1, 1, 1, 1, 1, 1, 0, stream, &parameter, nullptr));
        if (variant == kBarePair) check(cuEventRecord(events[2 * i + 1], stream));
      }
      const double host_ns = each_ns();
      check(cuStreamSynchronize(stream));
      if (round < 0) continue;
      results[variant].finished_ns.push_back(each_ns());
      results[variant].host_ns.push_back(host_ns);
    }
  }
}

double median_of(const std::vector<Results>& threads, int variant,
                 std::vector<double> Samples::*measure) {
  std::vector<double> all;
  for (const Results& results : threads) {
    const std::vector<double>& samples = results[variant].*measure;
    all.insert(all.end(), samples.begin(), samples.end());
  }
  std::ranges::sort(all);
  return all[all.size() / 2];
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4 || std::stoi(argv[1]) < 1 || std::stoi(argv[3]) < 1) {
    std::fputs("usage: launch_loop THREADS KERNEL_NS ROUNDS\n", stderr);
    return 2;
  }
  Setup setup{
      .direct = unhooked_launch(), .kernel_ns = std::stoull(argv[2]), .rounds = std::stoi(argv[3])};
  check(cuInit(0));
  check(cuDevicePrimaryCtxRetain(&setup.context, 0));
  check(cuCtxSetCurrent(setup.context));
  const std::string ptx = ".version 7.0\n.target sm_52\n.address_size 64\n" + spin_kernel("spin") +
                          spin_kernel("other");
  CUmodule module = nullptr;
  check(cuModuleLoadData(&module, ptx.c_str()));
  check(cuModuleGetFunction(&setup.kernel, module, "spin"));
  check(cuModuleGetFunction(&setup.other_kernel, module, "other"));

  std::vector<Results> results(std::stoi(argv[1]));
  std::barrier together(std::ssize(results));
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (Results& own : results) threads.emplace_back([&] { measure(setup, together, own); });
  }
  for (int variant = 0; variant < kVariantCount; ++variant) {
    std::printf("%s %.0f %.0f\n", kVariantNames[variant],
                median_of(results, variant, &Samples::host_ns),
                median_of(results, variant, &Samples::finished_ns));
  }
}
