// The exact costs of gtime's kernels and of programmatic launches on the simulator.

#include "stamps.h"

namespace gtime::conformance {
namespace {

constexpr double kTimerStepNs = 32;

class SimStamps : public StampTest {
 protected:
  // All that follows is queued behind a day's work, so that the host's speed cannot matter.
  void SetUp() override {
    StampTest::SetUp();
    EXPECT_CU(launch(spin_, kDayNs, stream_));
  }

  void TearDown() override {
    skip_the_day();
    StampTest::TearDown();
  }

  void skip_the_day() {
    advance_clock(2 * kDayNs);
    EXPECT_CU(cuStreamQuery(stream_));
  }

  const Slot& stamp() { return stamps_->stamp(stream_); }
  void kernel() { EXPECT_CU(launch(spin_, 10'000, stream_)); }
};
using SimStampControls = ControlledTest;

TEST_F(SimStamps, ReadTheMeasuredCosts) {
  const Slot& first = stamp();
  const Slot& after_nothing = stamp();
  kernel();
  const Slot& after_kernel = stamp();
  stamps_->empty(stream_);
  const Slot& after_empty = stamp();
  stamps_->link(stream_, 1'000, 30'000);
  stamps_->link(stream_, 20'000, 30'000);
  const Slot& after_two_links = stamp();
  stamps_->link(stream_, 20'000, 30'000);
  const Slot& after_link = stamp();
  skip_the_day();
  EXPECT_NEAR(after_nothing.ns_since(first), 580, kTimerStepNs);
  EXPECT_NEAR(after_kernel.ns_since(after_nothing), 11'660, kTimerStepNs);
  EXPECT_NEAR(after_empty.ns_since(after_kernel), 2'260, kTimerStepNs);
  EXPECT_NEAR(after_two_links.ns_since(after_empty), 2 * 30'580, kTimerStepNs);
  EXPECT_NEAR(after_link.ns_since(after_two_links), 30'580, kTimerStepNs);
}

TEST_F(SimStamps, HeadsAndTailsAddUp) {
  CUevent start = mark(stream_);
  kernel();
  stamp();
  kernel();
  CUevent stop = mark(stream_);
  skip_the_day();
  EXPECT_NEAR(elapsed_ns(start, stop), 12'850 + 11'660, 1);
}

TEST_F(SimStamps, AGateReadsAsAStampDoes) {
  Slot& gate = stamps_->gate(stream_);
  kernel();
  const Slot& stop = stamp();
  gate.open();
  skip_the_day();
  EXPECT_NEAR(stop.ns_since(gate), 11'660, kTimerStepNs);
}

TEST_F(SimStamps, AnEventAfterABusCopyReadsTheWayBack) {
  Buffers(1 << 20).copy_to_device(stream_);
  CUevent start = mark(stream_);
  kernel();
  CUevent stop = mark(stream_);
  skip_the_day();
  EXPECT_NEAR(elapsed_ns(start, stop), 12'850 + 6'000, 1);
}

TEST_F(SimStamps, EventsWithoutTimingTakeNoRoom) {
  CUevent untimed = make_event(CU_EVENT_DISABLE_TIMING);
  // One entry more would block for a day.
  for (int count = 1; count < 1024; ++count) {
    kernel();
    EXPECT_CU(cuEventRecord(untimed, stream_));
  }
  EXPECT_EQ(cuEventQuery(untimed), CUDA_ERROR_NOT_READY);
}

TEST_F(SimStampControls, MakeTheTimerCoarse) {
  expect_with("CUDA_SIM_TIMER_STEP_NS", "1024", [] {
    Stamps stamps;
    for (int count = 0; count < 8; ++count) {
      const Slot& slot = stamps.stamp(nullptr);
      EXPECT_CU(cuCtxSynchronize());
      if (slot.time == 0 || slot.time % 1024 != 0) return false;
    }
    return true;
  });
}

}  // namespace
}  // namespace gtime::conformance
