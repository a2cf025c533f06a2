#include "hang/hang_detector.hpp"

#include <gtest/gtest.h>

namespace gtime {
namespace {

class OneStream : public testing::Test {
 protected:
  static constexpr int64_t kStepNs = 100'000'000;
  static constexpr int kStepsToHang = 50;

  // Lets time pass while the drain thread finds the stream busy. Returns the incidents that began
  // or ended.
  size_t wait(int steps, int64_t step_ns = kStepNs) {
    size_t changes = 0;
    for (; steps > 0; --steps) {
      history_.note_unfinished(0, Incident::FirstPending::uncertain);
      now_ns_ += step_ns;
      changes += hang_detector_.check_streams({now_ns_, now_ns_}).size();
    }
    return changes;
  }

  LaunchHistories histories_;
  LaunchHistory& history_ = histories_.open(1, 1);
  HangDetector hang_detector_{histories_, kStepsToHang* kStepNs};
  int64_t now_ns_ = 0;
};

TEST_F(OneStream, AProcessThatWasStoppedForAnHourDoesNotHang) {
  history_.add(1, true);
  EXPECT_EQ(wait(2) + wait(1, 36'000 * kStepNs), 0U);
  EXPECT_EQ(wait(kStepsToHang), 1U);
}

TEST_F(OneStream, UntimedLaunchesThatKeepComingAreNoHang) {
  for (int step = 0; step < 3 * kStepsToHang; ++step) {
    history_.add(1, true);
    ASSERT_EQ(wait(1), 0U);
  }
}

TEST_F(OneStream, OfMoreLaunchesThanTheHistoryKeepsTheLatestAreNamedAndAllCounted) {
  for (int i = 0; i < 100'000; ++i) history_.add(1, true);
  history_.add(2, true);
  history_.remove(history_.add(3, true));
  ASSERT_EQ(wait(2 * kStepsToHang), 1U);
  const Incident& hang = hang_detector_.incidents().at(0);
  EXPECT_EQ(hang.launches, 100'001U);
  EXPECT_EQ(hang.queue.back().kernel, 2U);
}

TEST_F(OneStream, ManyHangsKeepOnlyTheLatest) {
  for (int hang = 0; hang < 100; ++hang) {
    history_.note_finished(history_.add(1, true) - 1);
    wait(2 * kStepsToHang);
  }
  EXPECT_EQ(hang_detector_.incidents().size(), 32U);
  EXPECT_EQ(std::ranges::count_if(hang_detector_.incidents(), &Incident::is_open_hang), 1);
}

}  // namespace
}  // namespace gtime
