#include "markers/host_waits.hpp"

#include <gtest/gtest.h>

#include "scripted_vendor.hpp"

namespace gtime {
namespace {

constexpr HostWaits::Stream kLegacy{.uid = 1, .is_legacy = true};
constexpr HostWaits::Stream kBlocking{.uid = 2, .is_blocking = true};
constexpr HostWaits::Stream kOtherBlocking{.uid = 3, .is_blocking = true};
constexpr HostWaits::Stream kFirst{.uid = 4};
constexpr HostWaits::Stream kSecond{.uid = 5};

class Waits : public testing::Test {
 protected:
  void wait_until(const HostWaits::Stream& stream, int64_t end_ns) {
    vendor_.busy_until_ns = end_ns;
    waits_.note_wait(stream, nullptr);
  }

  ScriptedVendor vendor_;
  HostWaits waits_{vendor_, nullptr};
};

TEST_F(Waits, AStreamIsHeldUntilItsLatestWaitHasEnded) {
  wait_until(kFirst, 100);
  wait_until(kFirst, 200);
  vendor_.now_ns = 150;
  EXPECT_TRUE(waits_.holds(kFirst));
  EXPECT_FALSE(waits_.holds(kSecond));
  EXPECT_FALSE(waits_.holds(kLegacy));
  EXPECT_TRUE(HostWaits::any_in_process());
  vendor_.now_ns = 200;
  EXPECT_FALSE(waits_.holds(kFirst));
  EXPECT_FALSE(HostWaits::any_in_process());
}

TEST_F(Waits, TheLegacyStreamAndBlockingStreamsHoldEachOther) {
  wait_until(kLegacy, 100);
  EXPECT_TRUE(waits_.holds(kBlocking));
  EXPECT_FALSE(waits_.holds(kFirst));
  vendor_.now_ns = 100;
  wait_until(kBlocking, 200);
  EXPECT_FALSE(waits_.holds(kOtherBlocking));
  EXPECT_TRUE(waits_.holds(kLegacy));
  EXPECT_TRUE(waits_.holds(kOtherBlocking));
}

TEST_F(Waits, AnEventPassesAWaitOnUntilItIsRecordedElsewhere) {
  EventHandle event = vendor_.event_at(100);
  wait_until(kFirst, 100);
  waits_.note_event_record(kFirst, event);
  waits_.note_event_wait(kSecond, nullptr, event);
  EXPECT_TRUE(waits_.holds(kSecond));
  waits_.note_event_record(kBlocking, event);
  waits_.note_event_wait(kOtherBlocking, nullptr, event);
  EXPECT_FALSE(waits_.holds(kOtherBlocking));
}

TEST_F(Waits, TheirEventsAreReused) {
  for (int64_t i = 1; i <= 100; ++i) wait_until(kFirst, i);
  EXPECT_LE(vendor_.events_made(), 2U);
}

TEST_F(Waits, AFailedContextHoldsNothing) {
  wait_until(kFirst, 100);
  vendor_.has_failed = true;
  wait_until(kSecond, 100);
  EXPECT_FALSE(waits_.holds(kFirst));
  EXPECT_FALSE(waits_.has_any());
}

TEST_F(Waits, TheyEndWithTheirContext) {
  vendor_.busy_until_ns = 100;
  HostWaits(vendor_, nullptr).note_wait(kFirst, nullptr);
  EXPECT_FALSE(HostWaits::any_in_process());
}

}  // namespace
}  // namespace gtime
