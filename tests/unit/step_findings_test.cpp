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

TEST_P(StepFindings, HostBoundAdvisesNoGraphForALineThatWaits) {
  repeat([&](int) {
    for (int small = 1; small <= 400; ++small) {
      launch("small" + std::to_string(small), 2 * kUs, 20);
      if (small % 100 == 0) wait(20);
    }
  });
  ASSERT_EQ(findings(), Texts{"host_bound:20"});
  EXPECT_TRUE(std::get<HostBound>(findings_of(run_).front().evidence).site_waits);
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

TEST_P(StepFindings, TwoUnlikeStallsAreOneTimeWork) {
  repeat([&](int number) {
    compute();
    wait();
    if (number == 20 || number == 40) work_on_host(number * 10 * kMs, number);
  });
  EXPECT_EQ(findings(), Texts());
  EXPECT_EQ(steps().one_time_steps, 2);
}

TEST_P(StepFindings, TwoStallsOnOneLineRecur) {
  repeat([&](int number) {
    compute();
    wait();
    if (number == 20 || number == 40) work_on_host(number * 10 * kMs, 30);
  });
  EXPECT_EQ(findings(), Texts{"slow_steps:30"});
}

TEST_P(StepFindings, EachSlowLineIsNamed) {
  repeat([&](int) {
    work_on_host(5 * kMs, 10);
    compute();
    wait();
    launch("loss", 10 * kUs);
    work_on_host(3 * kMs, 30);
    launch("log", 10 * kUs);
  });
  EXPECT_EQ(findings(), (Texts{"idle:10", "idle:30"}));
}

TEST_P(StepFindings, LargerBatchesAreNone) {
  repeat([&](int number) {
    launch_each("work", 10, (number % 10 == 9 ? 1500 : 300) * kUs);
    wait();
  });
  EXPECT_EQ(findings(), Texts());
}

TEST_P(StepFindings, WaitingForRequestsIsNone) {
  std::exponential_distribution<double> arrivals(1.0 / (8 * kMs));
  for (int request = 0; request < 200; ++request) {
    work_on_host(std::llround(arrivals(random_)), 30);
    compute();
    wait();
  }
  EXPECT_EQ(findings(), Texts());
  EXPECT_FALSE(steps().repeats);
}

TEST_P(StepFindings, TrainingThatWaitsAtRandomIsNoServer) {
  std::exponential_distribution<double> reads(1.0 / (8 * kMs));
  for (int step = 0; step < 200; ++step) {
    work_on_host(std::llround(reads(random_)), 30);
    compute();
    launch("softmax_backward", 50 * kUs);
    wait();
  }
  EXPECT_EQ(findings(), Texts{"idle:30"});
}

TEST_P(StepFindings, ALongerPhaseWithLessWorkIsTheStep) {
  repeat([&](int) {
    compute();
    wait();
  });
  repeat([&](int) {
    work_on_host(20 * kMs, 30);
    launch_each("predict", 10, 30 * kUs);
    wait();
  });
  EXPECT_EQ(findings(), Texts{"idle:30"});
}

TEST_F(TracedProgram, APersistentKernelHidesNoIdleTime) {
  launch("persistent", 500 * kMs, 1, 2);
  for (int step = 0; step < 60; ++step) {
    work_on_host(8 * kMs, 30);
    launch_each("work", 10, 300 * kUs);
  }
  EXPECT_EQ(findings(), Texts{"idle:30"});
}

INSTANTIATE_TEST_SUITE_P(TimedOneIn, StepFindings, testing::Values(1, 50));

class RandomPhases : public TracedProgram, public testing::WithParamInterface<uint32_t> {};

TEST_P(RandomPhases, PartsAddUpAndNoFindingExceedsTheStep) {
  random_.seed(GetParam());
  const auto below = [&](uint32_t end) { return static_cast<uint32_t>(random_() % end); };
  const auto any_ns = [&] { return kUs << below(16); };
  timed_one_in_ = below(2) == 0 ? 1 : 20;
  const uint32_t streams = 1 + below(2) * 40;
  for (uint32_t phase = 0, phases = 1 + below(3); phase < phases; ++phase) {
    const uint32_t kernels = 1 + below(12);
    const uint32_t waits_one_in = 1 << below(8);
    const uint32_t pauses_one_in = 1 << below(8);
    const int64_t ns = any_ns();
    for (uint32_t step = 0, count = 1 + below(60); step < count; ++step) {
      for (uint32_t at = 0; at < kernels; ++at)
        launch("k" + std::to_string(10 * phase + at), ns, 1,
               static_cast<uint16_t>(1 + below(streams)));
      if (below(waits_one_in) == 0) wait();
      if (below(pauses_one_in) == 0) work_on_host(any_ns(), 10 + 10 * below(3));
    }
  }
  if (const std::optional<TimeSplit> split = steps().split) {
    EXPECT_NEAR(split->total_ns(), steps().total_ns(), 1);
    EXPECT_GE(split->idle_ns, 0);
  }
  for (const Finding& finding : findings_of(run_)) EXPECT_LE(finding.share, 1);
}

INSTANTIATE_TEST_SUITE_P(Seed, RandomPhases, testing::Range(1U, 100U));

TEST_F(TracedProgram, FirstLaunchesAreAFindingOnlyIfLoadingOutlastsTheKernels) {
  launch_each("work", 2, 2 * kMs);
  update_.totals[1].load_ns = 5 * kMs;
  EXPECT_EQ(findings(), Texts{"first_launches:0"});
  run_.processes.at(0).record.totals[1].load_ns = 3 * kMs;
  EXPECT_EQ(findings(), Texts());
}

TEST_F(TracedProgram, KernelsThatOverlapClaimNoMoreThanTheStep) {
  update_.definitions.devices[0].multiprocessors = 132;
  shape_.grid = {16, 1, 1};
  for (int step = 0; step < 20; ++step) {
    launch("long", (step % 4 == 0 ? 11 : 10) * kMs);
    launch("beside", 2 * kMs, 1, 2);
    wait();
  }
  const double median_ns = static_cast<double>(steps().median_ns);
  const Finding finding = findings_of(run_).at(0);
  const double claimed_ns =
      std::get<SmallGrid>(finding.evidence).ns / static_cast<double>(finding.steps);
  EXPECT_LE(claimed_ns, median_ns);
  EXPECT_GE(claimed_ns, 10 * kMs);
}

}  // namespace
}  // namespace gtime
