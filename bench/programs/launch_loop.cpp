#include "launch_loop.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <barrier>
#include <cstdio>
#include <numeric>
#include <random>
#include <string_view>
#include <thread>
#include <vector>

namespace gtime::bench {
namespace {

constexpr const char* kUsage =
    "VENDOR_launch_loop THREADS KERNEL_NS MILLISECONDS "
    "direct|direct_other|pair|stamped_pair|hooked|hooked_other...";

// A turn starts with one more, which is not measured: it meets the turn before's background work.
constexpr int kBatchesPerTurn = 1;
constexpr size_t kWarmUpRounds = 2;
constexpr size_t kMinRounds = 6;

struct Setup {
  uint64_t kernel_ns = 0;
  std::vector<Variant> variants;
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
    if (rounds_ >= kWarmUpRounds + kMinRounds && now_ns() > end_ns_) order_.clear();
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

Variant variant_named(std::string_view name) {
  if (name == "direct") return {};
  if (name == "direct_other") return {.other_kernel = true};
  if (name == "pair") return {.between_events = true};
  if (name == "stamped_pair") return {.between_events = true, .timestamped = true};
  if (name == "hooked") return {.hooked = true};
  if (name == "hooked_other") return {.hooked = true, .other_kernel = true};
  exit_with_usage(kUsage);
}

std::vector<Round> run_rounds(const Setup& setup, const BatchRunner& runner, Schedule& schedule,
                              bool leads) {
  std::vector<Round> rounds;
  for (auto order = schedule.next_round(leads); !order.empty();
       order = schedule.next_round(leads)) {
    Round& round = rounds.emplace_back(order.size());
    for (const size_t variant : order) {
      for (int batch = 0; batch <= kBatchesPerTurn; ++batch) {
        schedule.meet();
        const Cost cost = runner(setup.variants[variant], setup.kernel_ns);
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

void run_launch_loop(int argc, char** argv, const std::function<BatchRunner()>& make_runner) {
  if (argc < 5) exit_with_usage(kUsage);
  std::vector<std::vector<Round>> results(number_or_usage(argv[1], kUsage));
  if (results.empty()) exit_with_usage(kUsage);
  const auto length_ns = static_cast<int64_t>(number_or_usage(argv[3], kUsage) * 1'000'000);
  Setup setup{.kernel_ns = number_or_usage(argv[2], kUsage)};
  for (int i = 4; i < argc; ++i) setup.variants.push_back(variant_named(argv[i]));

  Schedule schedule(results.size(), setup.variants.size(), length_ns);
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (size_t i = 0; i < results.size(); ++i) {
      threads.emplace_back(
          [&, i] { results[i] = run_rounds(setup, make_runner(), schedule, i == 0); });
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

void* find_unhooked(void* library, const char* name) {
  auto* lookup = reinterpret_cast<decltype(&dlsym)>(dlvsym(RTLD_DEFAULT, "dlsym", "GLIBC_2.2.5"));
  return lookup(library, name);
}

}  // namespace gtime::bench
