#include "markers/deferred_stop.hpp"

#include <gtest/gtest.h>

#include <array>

namespace gtime {
namespace {

void defer(DeferredStop& deferred, TimedLaunch& launch) {
  launch.deferred_until_ns = 0;
  launch.stop_marker = Marker::deferred;
  deferred.set(launch, false);
}

TEST(DeferredStop, ANewLaunchLeavesTheOneBeforeToPolling) {
  DeferredStop deferred;
  std::array<TimedLaunch, 2> launches;
  launches[1].thread = 7;
  for (TimedLaunch& launch : launches) defer(deferred, launch);
  EXPECT_EQ(launches[0].stop_marker, Marker::polled);
  EXPECT_TRUE(deferred.try_leave_to_polling(launches[0]));
  EXPECT_TRUE(deferred.is_of(7));
  EXPECT_EQ(deferred.take(), &launches[1]);
  EXPECT_FALSE(deferred.is_of(7));
  EXPECT_EQ(deferred.take(), nullptr);
}

TEST(DeferredStop, ALaunchThatWasTakenIsNotReadUntilItIsSettled) {
  DeferredStop deferred;
  TimedLaunch launch;
  defer(deferred, launch);
  ASSERT_EQ(deferred.take(), &launch);
  EXPECT_FALSE(deferred.try_leave_to_polling(launch));
  DeferredStop::settle(launch, Marker::event);
  EXPECT_TRUE(deferred.try_leave_to_polling(launch));
  EXPECT_EQ(launch.stop_marker, Marker::event);
  EXPECT_NE(launch.deferred_until_ns, 0);
}

TEST(DeferredStop, AGateIsOpenedOnlyOnceAMarkerFollowsIt) {
  for (const Marker stop : {Marker::stamp, Marker::event, Marker::polled}) {
    StampSlot slot{};
    TimedLaunch launch;
    launch.start_marker = Marker::gate;
    launch.slots = &slot;
    DeferredStop::settle(launch, stop);
    EXPECT_EQ(slot.is_open != 0, stop != Marker::polled);
  }
}

// ThreadSanitizer reports any thread that still touches a launch once it has been withdrawn.
TEST(DeferredStop, RacingThreadsSettleEachLaunchOnce) {
  DeferredStop deferred;
  std::atomic<int> taken = 0;
  std::atomic<int> marked = 0;
  const auto launch_many = [&] {
    TimedLaunch launch;
    for (int i = 0; i < 2000; ++i) {
      if (TimedLaunch* previous = deferred.take()) {
        ++taken;
        DeferredStop::settle(*previous, Marker::event);
      }
      defer(deferred, launch);
      if (i % 64 == 0) std::this_thread::yield();
      deferred.withdraw(launch);
      const bool has_marker = launch.stop_marker == Marker::event;
      EXPECT_EQ(has_marker, launch.deferred_until_ns != 0);
      marked += has_marker ? 1 : 0;
    }
  };
  {
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads) thread = std::jthread(launch_many);
  }
  EXPECT_EQ(marked, taken);
  EXPECT_FALSE(deferred.is_set());
}

}  // namespace
}  // namespace gtime
