// Which loop is taken for the step, and how its time is split.

#include "traced_program.hpp"

namespace gtime {
namespace {

class Steps : public TracedProgram {
 protected:
  void forward(int layers) {
    launch("embed", 50 * kUs);
    for (int layer = 0; layer < layers; ++layer) launch_each("layer", 6, 100 * kUs);
    launch("loss", 50 * kUs);
  }
  // On a thread of its own, as in PyTorch.
  void backward(int layers) {
    thread_ = 2;
    for (int layer = 0; layer < layers; ++layer) launch_each("backward", 6, 100 * kUs);
    thread_ = 1;
  }
  void update() { launch("multi_tensor_apply_kernel_FusedAdam", 100 * kUs); }
  void train() {
    forward(4);
    backward(4);
    update();
  }
  uint32_t launches_of_a_step() {
    const std::vector<Step>& found = steps().steps;
    return steps().repeats ? found[found.size() / 2].launches : 0;
  }

  static constexpr uint32_t kTrainingLaunches = 51;
  static constexpr double kTrainingNs = 5'051'000;
};

TEST_F(Steps, AreTimedOnTheGpuWhereTheHostRunsFarAhead) {
  for (int step = 0; step < 40; ++step) train();
  EXPECT_EQ(launches_of_a_step(), kTrainingLaunches);
  EXPECT_EQ(steps().median_ns, kTrainingNs);
  EXPECT_TRUE(findings().empty());
}

TEST_F(Steps, AreEstimatedFromFewReadings) {
  timed_one_in_ = 100;
  for (int step = 0; step < 100; ++step) {
    work_on_host(3 * kMs);
    train();
    wait();
  }
  EXPECT_NEAR(static_cast<double>(steps().median_ns), kTrainingNs + 3e6, 30'000);
  EXPECT_NEAR(steps().split.value_or(TimeSplit()).kernels_ns / steps().total_ns(), 5.0 / 8.06,
              0.01);
}

TEST_F(Steps, AreNotTheLayersOfAModel) {
  for (int step = 0; step < 20; ++step) {
    for (int layer = 0; layer < 24; ++layer) launch_each("layer", 12, 5 * kUs);
    wait();
  }
  EXPECT_EQ(launches_of_a_step(), 24 * 12);
}

TEST_F(Steps, AreNotThePeriodOfTheLogging) {
  for (int step = 0; step < 100; ++step) {
    train();
    if (step % 10 != 0) continue;
    launch("mean", 10 * kUs);
    wait();
  }
  EXPECT_GE(steps().steps.size(), 97);
}

TEST_F(Steps, HoldAllTheBatchesOfOneUpdate) {
  for (int step = 0; step < 20; ++step) {
    for (int batch = 0; batch < 4; ++batch) {
      forward(4);
      backward(4);
    }
    update();
  }
  EXPECT_EQ(launches_of_a_step(), 4 * 50 + 1);
}

TEST_F(Steps, HoldASolversIterationsHoweverMany) {
  for (int step = 0; step < 40; ++step) {
    launch("assemble", 200 * kUs);
    for (auto left = 10 + random_() % 30; left > 0; --left) {
      launch_each("solve", 3, 30 * kUs);
      wait();
    }
  }
  EXPECT_NEAR(static_cast<double>(steps().steps.size()), 38, 2);
  EXPECT_EQ(steps().slow.steps, 0);
}

TEST_F(Steps, AreNotMarkedByAKernelThatRunsAtRandom) {
  for (int step = 0; step < 200; ++step) {
    train();
    if (random_() % 20 == 0) launch("rare" + std::to_string(random_() % 2), 10 * kUs);
  }
  EXPECT_GE(steps().steps.size(), 195);
}

TEST_F(Steps, ComeAfterATunersTrialsAndASlowStart) {
  for (int trial = 0; trial < 2000; ++trial) {
    launch("flush", 60 * kUs);
    launch("candidate", 100 * kUs);
  }
  wait();
  for (int step = 0; step < 30; ++step) {
    work_on_host(step < 4 ? 100 * kMs : 0);
    train();
    wait();
  }
  EXPECT_EQ(launches_of_a_step(), kTrainingLaunches);
  EXPECT_NEAR(static_cast<double>(steps().steps.size()), 25.5, 0.5);
  EXPECT_GT(steps().warm_up_ns, 720 * kMs);
  EXPECT_TRUE(findings().empty());
}

TEST_F(Steps, CountACollectiveOnlyWhereNoKernelHidesIt) {
  for (int step = 0; step < 20; ++step) {
    launch("compute", 2 * kMs);
    launch("ncclAllReduce", 3 * kMs, 1, 2);
    wait();
  }
  const TimeSplit split = steps().split.value_or(TimeSplit());
  EXPECT_NEAR(split.collectives_ns / split.kernels_ns, 0.5, 0.01);
}

TEST_F(Steps, GiveKernelsThatAFilterLeftOutTheTimeThatTheOthersLeave) {
  for (int step = 0; step < 40; ++step) {
    work_on_host(4 * kMs);
    launch_each("filtered", 10, 500 * kUs);
    launch("kept", kMs);
    wait();
  }
  EXPECT_NEAR(steps().split.value_or(TimeSplit()).idle_ns / steps().total_ns(), 0.4, 0.02);
}

TEST_F(Steps, AreNotCalledIdleWhereOnlyEventsWaitForKernelsWithoutATime) {
  for (int step = 0; step < 40; ++step) {
    launch("filtered", 20 * kMs);
    block(CallKind::event_synchronize, until_idle_ns(), 2);
  }
  EXPECT_FALSE(steps().split);
}

TEST_F(Steps, DoNotBlameAKernelWithoutATimeForASlowAnswer) {
  timed_one_in_ = 1000;
  for (int step = 0; step < 40; ++step) {
    launch("filtered", 2 * kUs);
    launch_each("small", 200, 2 * kUs);
    block(CallKind::device_synchronize, 50 * kUs, 2);
  }
  EXPECT_NEAR(steps().split.value_or(TimeSplit()).kernels_ns / steps().total_ns(), 0.3, 0.1);
}

TEST_F(Steps, HaveNoSplitWhereNothingShowsHowFarTheGpuHasGot) {
  for (int step = 0; step < 40; ++step) launch_each("filtered", 10, 500 * kUs);
  EXPECT_FALSE(steps().split);
  EXPECT_TRUE(findings().empty());
}

TEST_F(Steps, AreNotRequestsThatComeAtRandom) {
  std::exponential_distribution<double> pause_ns(1 / 50e6);
  for (int request = 0; request < 100; ++request) {
    work_on_host(std::llround(pause_ns(random_)));
    forward(4);
    wait();
  }
  EXPECT_FALSE(steps().repeats);
  EXPECT_LT(steps().total_ns(), 400e6);
}

class RandomProgram : public TracedProgram, public testing::WithParamInterface<int> {};

TEST_P(RandomProgram, HasPartsThatAddUpAndNoMoreAtStakeThanItsTime) {
  random_.seed(GetParam());
  timed_one_in_ = GetParam() % 2 == 0 ? 1 : 20;
  const auto period = 5 + random_() % 40;
  for (uint32_t at = 0; at < 1000; ++at) {
    const auto kernel = random_() % 5 == 0 ? random_() % period : at % period;
    launch((kernel == 3 ? "nccl" : "k") + std::to_string(kernel),
           1 + static_cast<int64_t>(random_() % (200 * kUs)), 1,
           static_cast<uint16_t>(1 + random_() % 3));
    if (random_() % 20 == 0) wait();
    if (random_() % 50 == 0) work_on_host(static_cast<int64_t>(random_() % (20 * kMs)));
  }
  const TimeSplit split = steps().split.value_or(TimeSplit());
  EXPECT_NEAR(split.total_ns(), steps().total_ns(), 1);
  EXPECT_GE(std::min({split.kernels_ns, split.collectives_ns, split.copies_ns, split.idle_ns}), 0);
  double at_stake_ns = 0;
  for (const Finding& finding : findings_of(run_)) at_stake_ns += finding.at_stake_ns;
  EXPECT_LE(at_stake_ns, steps().total_ns());
}

INSTANTIATE_TEST_SUITE_P(Seeded, RandomProgram, testing::Range(0, 12));

}  // namespace
}  // namespace gtime
