#include "correction/stamp_calibrator.hpp"

#include <gtest/gtest.h>

namespace gtime {
namespace {

class Runs : public testing::Test {
 protected:
  // The events' clock reads `slip_ns` more than at first, and `late_ns` falls into every gap.
  void run(int64_t slip_ns = 0, int64_t late_ns = 0, int64_t rounding_ns = 0) {
    now_ns_ += 2'000'032;
    const int64_t second_ns = now_ns_ + 2208 + late_ns;
    const int64_t third_ns = second_ns + 640 + late_ns;
    const int64_t event_ns = third_ns - kStampsAheadNs + 3000 + late_ns + slip_ns;
    calibrator_.add(
        {now_ns_, second_ns, third_ns, event_ns, event_ns + 3200 + late_ns, rounding_ns});
  }
  void run_in_deep_queue(int64_t event_delay_ns) {
    now_ns_ += 2'000'032;
    const int64_t third_ns = now_ns_ + 2208 + 640;
    const int64_t event_ns = third_ns - kStampsAheadNs + 3000 + event_delay_ns;
    calibrator_.add(
        {now_ns_, now_ns_ + 2208, third_ns, event_ns, event_ns + 3200 + event_delay_ns, 0, true});
  }
  int64_t offset_ns() const { return calibrator_.to_event_ns(kStampsAheadNs); }
  auto figures() const {
    return std::tuple(calibrator_.stamp_ns(), calibrator_.event_ns(), calibrator_.programmatic_ns(),
                      offset_ns());
  }

  static constexpr int64_t kStampsAheadNs = 1'800'000'000'000'000'000;
  StampCalibrator calibrator_{575};
  int64_t now_ns_ = kStampsAheadNs;
};

TEST_F(Runs, AMarkerCostsItsGapLessTheEmptyKernel) {
  EXPECT_FALSE(calibrator_.has_run());
  run();
  EXPECT_TRUE(calibrator_.has_run());
  EXPECT_NEAR(static_cast<double>(calibrator_.stamp_ns()), 2208 - 600, 150);
  EXPECT_EQ(calibrator_.event_ns() - calibrator_.stamp_ns(), 3200 - 2208);
  EXPECT_EQ(calibrator_.programmatic_ns(), 640);
}

TEST_F(Runs, DisturbedOnesChangeNothing) {
  run();
  const auto undisturbed = figures();
  for (int64_t i = 1; i <= 100; ++i) {
    run(0, i % 3 == 0 ? 0 : 1000 * i);
    ASSERT_EQ(figures(), undisturbed) << i;
  }
}

TEST_F(Runs, TheDelayOfEventsInADeepQueueIsNeitherADisturbanceNorASlipOfTheirClock) {
  run();
  const auto when_idle = figures();
  EXPECT_EQ(calibrator_.deep_queue_delay_ns(Marker::event), 0);
  for (int i = 0; i < 100; ++i) {
    run_in_deep_queue(900);
    ASSERT_EQ(figures(), when_idle) << i;
    ASSERT_EQ(calibrator_.deep_queue_delay_ns(Marker::event), 900);
    ASSERT_EQ(calibrator_.deep_queue_delay_ns(Marker::stamp), 0);
  }
}

TEST_F(Runs, ADisturbedOneInADeepQueueTakesLittleOutOfAnyReading) {
  run();
  run_in_deep_queue(6000);
  EXPECT_LE(calibrator_.deep_queue_delay_ns(Marker::event), 1300);
}

TEST_F(Runs, ADisturbedFirstOneIsForgottenAtOnce) {
  run(0, 5000);
  run();
  const auto second = figures();
  for (int i = 0; i < 100; ++i) run();
  EXPECT_EQ(figures(), second);
}

TEST_F(Runs, ASlipOfTheEventsClockIsFollowedOnceItHasLasted) {
  run();
  const int64_t before_ns = offset_ns();
  run(2000);
  EXPECT_EQ(offset_ns(), before_ns);
  for (int i = 0; i < 10; ++i) run(2000);
  EXPECT_EQ(offset_ns(), before_ns + 2000);
  run(-2000);
  EXPECT_EQ(offset_ns(), before_ns - 2000);
}

TEST_F(Runs, ASlipThatRoundingExplainsIsFollowedAtOnce) {
  run();
  const int64_t before_ns = offset_ns();
  run(1000, 0, 1500);
  EXPECT_NEAR(static_cast<double>(offset_ns() - before_ns), 1000, 20);
}

TEST(StampCalibrator, TellsACoarseTimerFromSeveralRuns) {
  for (const int64_t step_ns : {32, 1000, 1024}) {
    StampCalibrator calibrator(575);
    const auto read = [&](int64_t ns) { return 7 + ns / step_ns * step_ns; };
    for (int64_t ns = 1'000'000; ns < 9'000'000; ns += 2'000'100) {
      calibrator.add({read(ns), read(ns + 2208), read(ns + 2848), ns, ns + 3200});
      EXPECT_TRUE(ns > 1'000'000 || !calibrator.has_coarse_timer());
    }
    EXPECT_EQ(calibrator.has_coarse_timer(), step_ns > 32) << step_ns;
  }
}

}  // namespace
}  // namespace gtime
