// Measures what a launch costs, in several variants within one process.
//
// Each round gives every variant a turn, so all of them meet the same clocks and noise. It prints a
// line for each round: for each variant, the host time and the time until the GPU has finished, in
// nanoseconds a launch.

#include <dlfcn.h>
#include <x86intrin.h>

#include <algorithm>
#include <barrier>
#include <cstdio>
#include <numeric>
#include <random>
#include <string_view>
#include <thread>

#include "support.hpp"

namespace gtime::bench {
namespace {

constexpr const char* kUsage =
    "launch_loop THREADS KERNEL_NS MILLISECONDS "
    "direct|direct_other|pair|stamped_pair|hooked|hooked_other...";

// Short enough never to fill the driver's queue, where a call would wait for the GPU.
constexpr size_t kBatch = 200;
// A turn starts with one more, which is not measured: it meets the turn before's background work.
constexpr int kBatchesPerTurn = 1;
constexpr size_t kWarmUpRounds = 2;
constexpr size_t kLeastRounds = 6;

struct Variant {
  decltype(&cuLaunchKernel) call = nullptr;
  CUfunction kernel = nullptr;
  bool between_events = false;
  bool stamped = false;  // reads the CPU's counter round each call, as gtime must
};

struct Setup {
  CUcontext context = nullptr;
  uint64_t kernel_ns = 0;
  std::vector<Variant> variants;
};

struct Cost {
  int64_t host_ns = 0;
  int64_t finished_ns = 0;
};
using Round = std::vector<Cost>;  // by variant

// Keeps the threads on the same variant, in a new order each round.
class Schedule {
 public:
  Schedule(size_t threads, size_t variants, int64_t length_ns)
      : barrier_(static_cast<ptrdiff_t>(threads)), order_(variants), length_ns_(length_ns) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  // Empty once the time is up.
  std::vector<size_t> next_round(bool leads) {
    meet();
    if (leads) plan_round();
    meet();
    return order_;
  }

  void meet() { barrier_.arrive_and_wait(); }

 private:
  void plan_round() {
    if (rounds_ == kWarmUpRounds) end_ns_ = now_ns() + length_ns_;
    if (rounds_ >= kWarmUpRounds + kLeastRounds && now_ns() > end_ns_) order_.clear();
    std::shuffle(order_.begin(), order_.end(), random_);
    ++rounds_;
  }

  std::barrier<> barrier_;
  std::vector<size_t> order_;
  std::mt19937 random_;
  int64_t length_ns_;
  int64_t end_ns_ = 0;
  size_t rounds_ = 0;
};

// The driver's own function, found with glibc's dlsym so that no preload can wrap it.
decltype(&cuLaunchKernel) unhooked_launch() {
  auto* lookup = reinterpret_cast<decltype(&dlsym)>(dlvsym(RTLD_DEFAULT, "dlsym", "GLIBC_2.2.5"));
  return reinterpret_cast<decltype(&cuLaunchKernel)>(
      lookup(dlopen("libcuda.so.1", RTLD_LAZY), "cuLaunchKernel"));
}

Variant variant_named(std::string_view name, CUfunction kernel, CUfunction other_kernel) {
  if (name == "direct") return {unhooked_launch(), kernel};
  if (name == "direct_other") return {unhooked_launch(), other_kernel};
  if (name == "pair") return {unhooked_launch(), kernel, true};
  if (name == "stamped_pair") return {unhooked_launch(), kernel, true, true};
  if (name == "hooked") return {cuLaunchKernel, kernel};
  if (name == "hooked_other") return {cuLaunchKernel, other_kernel};
  exit_with_usage(kUsage);
}

Cost run_batch(const Variant& variant, uint64_t kernel_ns, CUstream stream,
               const std::vector<CUevent>& events) {
  const auto stamp = [&] {
    if (variant.stamped) __rdtsc();
  };
  const int64_t began_ns = now_ns();
  for (size_t i = 0; i < kBatch; ++i) {
    stamp();
    if (variant.between_events) check(cuEventRecord(events[2 * i], stream));
    stamp();
    launch(variant.kernel, kernel_ns, stream, variant.call);
    stamp();
    if (variant.between_events) check(cuEventRecord(events[2 * i + 1], stream));
    stamp();
  }
  const int64_t host_ns = now_ns() - began_ns;
  check(cuStreamSynchronize(stream));
  return {host_ns, now_ns() - began_ns};
}

std::vector<Round> run_rounds(const Setup& setup, Schedule& schedule, bool leads) {
  check(cuCtxSetCurrent(setup.context));
  CUstream stream = create_stream();
  std::vector<CUevent> events(2 * kBatch);
  for (CUevent& event : events) check(cuEventCreate(&event, CU_EVENT_DEFAULT));

  std::vector<Round> rounds;
  for (auto order = schedule.next_round(leads); !order.empty();
       order = schedule.next_round(leads)) {
    Round& round = rounds.emplace_back(order.size());
    for (const size_t variant : order) {
      for (int batch = 0; batch <= kBatchesPerTurn; ++batch) {
        schedule.meet();
        const Cost cost = run_batch(setup.variants[variant], setup.kernel_ns, stream, events);
        if (batch == 0) continue;
        round[variant].host_ns += cost.host_ns;
        round[variant].finished_ns += cost.finished_ns;
      }
    }
  }
  return rounds;
}

void print_means(const std::vector<std::vector<Round>>& threads, size_t round,
                 int64_t Cost::*measure) {
  const auto launches = static_cast<double>(threads.size() * kBatchesPerTurn * kBatch);
  for (size_t variant = 0; variant < threads[0][round].size(); ++variant) {
    int64_t sum_ns = 0;
    for (const std::vector<Round>& rounds : threads) sum_ns += rounds[round][variant].*measure;
    std::printf("%s%.1f", variant == 0 ? "" : ", ", static_cast<double>(sum_ns) / launches);
  }
}

}  // namespace
}  // namespace gtime::bench

int main(int argc, char** argv) {
  using namespace gtime::bench;
  if (argc < 5) exit_with_usage(kUsage);
  std::vector<std::vector<Round>> results(number_or_usage(argv[1], kUsage));
  if (results.empty()) exit_with_usage(kUsage);
  const auto length_ns = static_cast<int64_t>(number_or_usage(argv[3], kUsage) * 1'000'000);
  Setup setup{.context = open_gpu(), .kernel_ns = number_or_usage(argv[2], kUsage)};
  const std::vector<CUfunction> kernels = load_kernels({"spin", "other"});
  for (int i = 4; i < argc; ++i) {
    setup.variants.push_back(variant_named(argv[i], kernels[0], kernels[1]));
  }

  Schedule schedule(results.size(), setup.variants.size(), length_ns);
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (size_t i = 0; i < results.size(); ++i) {
      threads.emplace_back([&, i] { results[i] = run_rounds(setup, schedule, i == 0); });
    }
  }
  for (size_t round = kWarmUpRounds; round < results[0].size(); ++round) {
    std::printf(R"({"host_ns": [)");
    print_means(results, round, &Cost::host_ns);
    std::printf(R"(], "finished_ns": [)");
    print_means(results, round, &Cost::finished_ns);
    std::puts("]}");
  }
}
