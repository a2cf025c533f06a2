// Which finding a step gets, and at which line.

#include "traced_program.hpp"

namespace gtime {
namespace {

using Texts = std::vector<std::string>;

class StepFindings : public TracedProgram, public testing::WithParamInterface<uint32_t> {
 protected:
  StepFindings() { timed_one_in_ = GetParam(); }

  void repeat(const std::function<void(int)>& step) {
    for (int number = 0; number < 60; ++number) step(number);
  }
  void compute() { launch_each("work", 10, 300 * kUs); }
};

TEST_P(StepFindings, OneWaitAStepIsNone) {
  repeat([&](int) {
    compute();
    wait();
  });
  EXPECT_EQ(findings(), Texts());
}

TEST_P(StepFindings, HostWorkThatTheGpuHidesIsNone) {
  repeat([&](int) {
    compute();
    work_on_host(2 * kMs);
    wait();
  });
  EXPECT_EQ(findings(), Texts());
}

TEST_P(StepFindings, IdleNamesTheLineThatTakesLongest) {
  repeat([&](int) {
    work_on_host(200 * kUs, 20);
    work_on_host(5 * kMs, 30);
    compute();
    wait();
  });
  EXPECT_EQ(findings(), Texts{"idle:30"});
}

TEST_P(StepFindings, WaitsInALoopComeBeforeTheOneThatIsLongest) {
  repeat([&](int) {
    compute();
    wait(10);
    for (int value = 0; value < 200; ++value) {
      launch("readback", 2 * kUs);
      wait(20);
    }
  });
  EXPECT_EQ(findings(), Texts{"host_wait:20"});
}

TEST_P(StepFindings, AWaitOnAFutureShowsByItsCopy) {
  repeat([&](int) {
    compute();
    for (int value = 0; value < 40; ++value) {
      launch("halve", 2 * kUs);
      work_on_host(until_idle_ns() + 60 * kUs, 20);
      thread_ = 2;
      launch("readback", 2 * kUs, 1, 2);
      thread_ = 1;
      now_ns_ += 80 * kUs;
    }
  });
  EXPECT_EQ(findings(), Texts{"host_wait:20"});
}

TEST_P(StepFindings, HostBoundNamesTheLineWithMostLaunches) {
  repeat([&](int) {
    launch("large", 50 * kUs, 10);
    for (int small = 0; small < 100; ++small) launch("small", 2 * kUs, 20);
    wait();
  });
  EXPECT_EQ(findings(), Texts{"host_bound:20"});
}

TEST_P(StepFindings, WhatGtimeCostsIsNone) {
  repeat([&](int) {
    for (int kernel = 0; kernel < 100; ++kernel) {
      launch("small", kCallNs);
      lose_to_gtime(6 * kUs);
    }
    wait();
  });
  EXPECT_GT(steps().split.value_or(TimeSplit()).idle_ns, 0.3 * steps().total_ns());
  EXPECT_EQ(findings(), Texts());
}

TEST_P(StepFindings, AllocationThatIsSometimesSlowIsStillAllocation) {
  repeat([&](int number) {
    block(CallKind::allocate, number % 7 == 0 ? 20 * kMs : 200 * kUs, 10);
    compute();
    block(CallKind::free, until_idle_ns() + 300 * kUs, 20);
  });
  EXPECT_EQ(findings(), Texts{"allocation:20"});
}

TEST_P(StepFindings, SlowStepsNameWhatOnlyTheyDo) {
  repeat([&](int number) {
    compute();
    wait();
    if (number % 10 == 9) {
      for (int batch = 0; batch < 20; ++batch) launch("evaluate", kMs, 40);
    }
  });
  EXPECT_EQ(findings(), Texts{"slow_steps:40"});
}

TEST_P(StepFindings, TwoStallsOfDifferentLengthsAreOneTimeWork) {
  repeat([&](int number) {
    compute();
    wait();
    if (number == 20 || number == 40) work_on_host(number * 10 * kMs);
  });
  EXPECT_EQ(findings(), Texts());
  EXPECT_EQ(steps().one_time_steps, 2);
}

INSTANTIATE_TEST_SUITE_P(TimedOneIn, StepFindings, testing::Values(1, 50));

TEST_F(TracedProgram, FirstLaunchesAreAFindingOnlyIfLoadingOutlastsTheKernels) {
  launch_each("work", 2, 2 * kMs);
  update_.totals[1].load_ns = 5 * kMs;
  EXPECT_EQ(findings(), Texts{"first_launches:0"});
  run_.processes.at(0).record.totals[1].load_ns = 3 * kMs;
  EXPECT_EQ(findings(), Texts());
}

}  // namespace
}  // namespace gtime
