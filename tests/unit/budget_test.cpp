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

// The sampler and the budget in a loop with a program, on a clock that the launches move.
class Program {
 public:
  struct Kernel {
    Stratum stratum;
    Distribution timed;
    uint64_t launches = 0;
    double total_ns = 0;
  };

  explicit Program(uint64_t seed, uint32_t queues = 8) : random_(seed) {
    budget_.set_queues(0, queues);
  }

  // `gap_ns` passes before the next launch, and the reading comes `delay_ns` later.
  void launch(Kernel& kernel, int64_t duration_ns, int64_t gap_ns, uint32_t stream = 1,
              int64_t delay_ns = 0) {
    ++kernel.launches;
    kernel.total_ns += static_cast<double>(duration_ns);
    budget_.add_launches(kernel.stratum, stream, 1, now_ns);
    const uint32_t one_in = Sampler::draw(kernel.stratum, random_);
    const auto choice =
        one_in != 0 ? sampler.admit(kernel.stratum, one_in, random_) : Sampler::Choice();
    if (choice.weight > 0) {
      kernel.timed.add(duration_ns, choice.weight);
      // Timed launches follow one another where streams share a queue.
      ended_ns_ = std::max(now_ns + delay_ns, ended_ns_ + duration_ns);
      unread_.push_back({.stream = stream,
                         .stratum = &kernel.stratum,
                         .prepaid_ns = choice.prepaid_ns,
                         .host_ns = 6000,
                         .stream_ns = 4000,
                         .stream_was_busy = delay_ns > 0,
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
      cost_ns += budget_.settle(unread_.front());
    }
    budget_.earn(kPassNs, 0);
    budget_.plan(planned_ns_ + kPassNs);
  }

  Budget budget_{sampler, 0.01, 0};
  Random random_;
  std::deque<PollResult::PairCost> unread_;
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

TEST(Budget, CountsTheOverlapThatStreamsOnOneQueueLose) {
  constexpr int64_t kKernelNs = 10'000'000;
  Program program(5, 1);
  // An earlier kernel on an idle stream says nothing of what is to come.
  Program::Kernel warm_up;
  for (int i = 0; i < 20; ++i) program.launch(warm_up, 1000, 1'000'000);
  program.sampler.has_new_oversubscription = true;
  std::array<Program::Kernel, 16> streams;
  for (uint32_t i = 0; program.now_ns < 20 * kSecondNs; ++i) {
    program.launch(streams[i % 16], kKernelNs, i < 1000 ? 20'000 : kKernelNs / 16, i % 16,
                   60 * kKernelNs);
  }
  int64_t timed = 0;
  for (const Program::Kernel& stream : streams) timed += static_cast<int64_t>(stream.timed.count);
  EXPECT_GE(timed, 3);
  EXPECT_LE(timed * kKernelNs, program.now_ns / 100);
}

TEST(Budget, PlansThatMissTheLaunchThatOversubscribesLeaveItsPrice) {
  Sampler sampler(1, true);
  Budget budget(sampler, 0.01, kSecondNs);
  budget.set_queues(0, 8);
  Random random(8);
  Stratum earlier;
  int64_t now_ns = 0;
  const auto price_after_plan = [&](bool finds_launch) {
    now_ns += 8'000'000;
    if (finds_launch) budget.add_launches(earlier, 1, 1, now_ns);
    budget.plan(now_ns);
    Stratum fresh;
    const int64_t price_ns = sampler.admit(fresh, 1, random).prepaid_ns;
    sampler.credit_ns += price_ns;
    return price_ns;
  };
  EXPECT_EQ(price_after_plan(true), Sampler::kUsualCostNs);
  // Once for each of two contexts.
  for (int round = 0; round < 2; ++round) {
    sampler.has_new_oversubscription = true;
    for (const bool finds_launch : {true, true, false, false}) {
      EXPECT_EQ(price_after_plan(finds_launch), Sampler::kOversubscribedCostNs);
    }
    // This one has that launch, and finds the streams few.
    EXPECT_EQ(price_after_plan(true), Sampler::kUsualCostNs);
  }
}

TEST(Budget, ManyStreamsUsedOneAfterAnotherCostNoOverlap) {
  Program program(6);
  Program::Kernel kernel;
  for (uint32_t i = 0; i < 2000; ++i) program.launch(kernel, 1'000'000, 1'000'000, i % 16);
  EXPECT_GE(kernel.timed.count, 1000U);
}

TEST(Budget, OneCostlyPairDoesNotStopTheTimingForLong) {
  Program program(7);
  std::array<Program::Kernel, 2> kernels;
  program.launch(kernels[0], kSecondNs / 5, 0, 0, 1);
  for (uint32_t i = 0; i < 20; ++i) program.launch(kernels[0], 10'000, 1'000'000, i);
  while (program.now_ns < 3 * kSecondNs) program.launch(kernels[1], 100'000, 100'000);
  EXPECT_GE(kernels[1].timed.count, 100U);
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
