#include "sampling/budget.hpp"

#include <gtest/gtest.h>

#include <deque>
#include <random>

#include "sampling/overhead_meter.hpp"
#include "stats/allocation.hpp"
#include "stats/estimate.hpp"

namespace gtime {
namespace {

constexpr int64_t kSecondNs = 1'000'000'000;

TEST(Allocation, SpendsAllItHasAndFavoursTheRareAndTheLong) {
  const std::array<Demand, 4> demands = {
      {{1e-4, 2000, 8000}, {1e-4, 200'000, 8000}, {1e-6, 2000, 8000}, {1e-9, 1e6, 8000}}};
  const std::vector<double> chances = allocate(demands, 0.01);
  double spent = 0;
  for (size_t i = 0; i < demands.size(); ++i) {
    spent += chances[i] * demands[i].launches_per_ns * demands[i].cost_ns;
  }
  EXPECT_NEAR(spent, 0.01, 1e-9);
  EXPECT_NEAR(chances[1] / chances[0], 10, 1e-6);
  EXPECT_NEAR(chances[2] / chances[0], 10, 1e-6);
  EXPECT_EQ(chances[3], 1);
  const std::array<Demand, 2> alike = {{{1e-4, 2000, 8000}, {1e-4, 2000, 8000, 4e6}}};
  EXPECT_GT(allocate(alike, 0.01)[1], 4 * allocate(alike, 0.01)[0]);
  EXPECT_EQ(allocate(demands, 2), std::vector<double>(4, 1));
}

TEST(Budget, KernelsWithoutAReadingGetOneAlthoughTheProgramDoesNotSeemActive) {
  Sampler sampler(1, true);
  Budget budget(sampler, 0.01, 0);
  budget.spend(sampler.credit_ns + 3'000'000);
  budget.earn_for_new_kernels(kSecondNs);
  EXPECT_LT(sampler.credit_ns, 0);
  Stratum stratum;
  budget.add_launches(stratum, 1, 10);
  budget.earn_for_new_kernels(kSecondNs);
  EXPECT_EQ(sampler.credit_ns, sampler.reserve_ns.load());
}

// The sampler and the budget in a loop with a program, on a clock that the launches move.
class Program {
 public:
  struct Kernel {
    Stratum stratum;
    Distribution timed;
    uint64_t launches = 0;
    double total_ns = 0;
  };

  explicit Program(uint64_t seed) : random_(seed) {}

  // `gap_ns` passes before the next launch.
  void launch(Kernel& kernel, int64_t duration_ns, int64_t gap_ns) {
    ++kernel.launches;
    kernel.total_ns += static_cast<double>(duration_ns);
    budget_.add_launches(kernel.stratum, 1, 1);
    const uint32_t one_in = Sampler::draw(kernel.stratum, random_);
    const auto choice =
        one_in != 0 ? sampler.admit(kernel.stratum, one_in, random_) : Sampler::Choice();
    if (choice.weight > 0) {
      kernel.timed.add(duration_ns, choice.weight);
      ended_ns_ = std::max(now_ns, ended_ns_ + duration_ns);
      unread_.push_back({.stratum = &kernel.stratum,
                         .prepaid_ns = choice.prepaid_ns,
                         .host_ns = 6000,
                         .stream_ns = 4000,
                         .follows_synchronize = true,
                         .began_ns = now_ns,
                         .ended_ns = ended_ns_,
                         .duration_ns = duration_ns});
      cost_ns += 10'000;
    }
    for (now_ns += gap_ns; planned_ns_ + kPassNs <= now_ns; planned_ns_ += kPassNs) pass();
  }

  double overhead() const { return static_cast<double>(cost_ns) / static_cast<double>(now_ns); }

  Sampler sampler{1, true};
  int64_t now_ns = 0;
  int64_t cost_ns = 0;

 private:
  static constexpr int64_t kPassNs = 8'000'000;

  void pass() {
    for (; !unread_.empty() && unread_.front().ended_ns <= now_ns; unread_.pop_front()) {
      budget_.settle(unread_.front());
    }
    budget_.earn(kPassNs, 0);
    budget_.plan();
  }

  Budget budget_{sampler, 0.01, 0};
  Random random_;
  std::deque<PollResult::LaunchCost> unread_;
  int64_t planned_ns_ = 0;
  int64_t ended_ns_ = 0;
};

TEST(Budget, IsKeptAndUsedAndStillTimesEveryRareLaunch) {
  Program program(1);
  std::array<Program::Kernel, 3> kernels;
  for (int i = 0; program.now_ns < 5 * kSecondNs; ++i) {
    program.launch(kernels[0], 3000, 10'000);
    if (i % 10 == 0) program.launch(kernels[1], 30'000, 10'000);
    if (i % 50'000 == 25'000) program.launch(kernels[2], 5'000'000, 10'000);
  }
  EXPECT_LE(program.overhead(), 0.007);
  EXPECT_GE(program.overhead(), 0.005);
  EXPECT_GT(kernels[1].timed.count * 5, kernels[0].timed.count * 4);
  EXPECT_EQ(kernels[2].timed.count, kernels[2].launches);
}

TEST(Budget, TimesEveryLaunchThatItCanAfford) {
  Program program(2);
  Program::Kernel kernel;
  while (program.now_ns < 5 * kSecondNs) program.launch(kernel, 5'000'000, 5'000'000);
  EXPECT_GE(kernel.timed.count, kernel.launches - 5);
}

TEST(Budget, WinsOverTheFirstLaunchesOfEverNewKernels) {
  Program program(3);
  std::deque<Program::Kernel> kernels;
  while (program.now_ns < kSecondNs / 2) program.launch(kernels.emplace_back(), 3000, 50'000);
  EXPECT_LE(program.overhead(), 0.01);
  EXPECT_EQ(kernels[0].timed.count, 1U);
}

TEST(Budget, HoldsWhenARareKernelTurnsIntoAFlood) {
  Program program(4);
  Program::Kernel kernel;
  while (program.now_ns < kSecondNs) program.launch(kernel, 3000, 100'000'000);
  const int64_t before_ns = program.cost_ns;
  // All before the budget has seen any of it.
  for (int i = 0; i < 100'000; ++i) program.launch(kernel, 3000, 0);
  EXPECT_LE(program.cost_ns - before_ns, kSecondNs / 100);
}

TEST(Budget, OneCostlySampleDoesNotStopTheTimingForLong) {
  Program program(7);
  program.sampler.credit_ns -= kSecondNs / 5;
  Program::Kernel kernel;
  while (program.now_ns < 3 * kSecondNs) program.launch(kernel, 100'000, 100'000);
  EXPECT_GE(kernel.timed.count, 100U);
}

TEST(OverheadMeter, PausesBetweenBurstsAreNotActiveTime) {
  constexpr int64_t kBurstNs = 1'000'000;
  OverheadMeter meter(0);
  for (int64_t burst = 1; burst <= 100; ++burst) {
    const int64_t began_ns = burst * 20 * kBurstNs;
    meter.add({.costs = {{.began_ns = began_ns, .ended_ns = began_ns + 20'000}}}, began_ns);
    meter.end_pass({.now_ns = began_ns + 4 * kBurstNs, .launching_ns = kBurstNs});
  }
  EXPECT_EQ(meter.overhead().active_ns, 100U * kBurstNs);
}

TEST(OverheadMeter, LaunchesThatAreReadLateCountOnce) {
  constexpr int64_t kPassNs = 1'000'000;
  constexpr int64_t kRunNs = 2'000 * kPassNs;
  OverheadMeter meter(0);
  PollResult late;
  for (int64_t now_ns = kPassNs; now_ns <= kRunNs; now_ns += kPassNs) {
    late.costs.push_back({.began_ns = now_ns - kPassNs, .ended_ns = now_ns});
    meter.end_pass({.now_ns = now_ns, .launching_ns = kPassNs});
  }
  meter.add(late, kRunNs);
  meter.end_pass({.now_ns = kRunNs});
  EXPECT_EQ(meter.overhead().active_ns, kRunNs);
}

TEST(OverheadMeter, StacksCostNothingWhileTheHostIsAhead) {
  for (const bool is_busy : {false, true}) {
    OverheadMeter meter(0);
    meter.add({.costs = std::vector(1000, PollResult::LaunchCost{.stream_was_busy = is_busy})}, 0);
    meter.end_pass({.stacks_ns = 1000});
    EXPECT_EQ(meter.overhead().cost_ns, is_busy ? 0U : 1000U);
  }
}

TEST(Budget, IntervalsCoverHeavyTailedTotalsWhileItChangesTheRate) {
  constexpr int kRuns = 100;
  int covered = 0;
  for (int run = 0; run < kRuns; ++run) {
    Program program(run);
    std::mt19937 random(run);
    std::lognormal_distribution<double> durations(9, 1.2);
    Program::Kernel kernel;
    for (int i = 0; i < 6000; ++i) {
      const bool hurried = i / 1000 % 2 == 1;
      program.launch(kernel, std::llround(durations(random) * (hurried ? 0.5 : 1)),
                     hurried ? 10'000 : 200'000);
    }
    Estimate estimate;
    estimate.add_sampled_out(kernel.timed, kernel.launches - kernel.timed.count);
    const double error_ns = kernel.timed.timed_ns() + estimate.total_ns() - kernel.total_ns;
    covered += std::abs(error_ns) <= estimate.ci95_ns() ? 1 : 0;
  }
  EXPECT_GE(covered, 90);
}

}  // namespace
}  // namespace gtime
