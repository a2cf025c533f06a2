#include "timing/stream_queue.hpp"

#include <gtest/gtest.h>

#include <deque>
#include <vector>

#include "markers/marker_choice.hpp"
#include "os/host.hpp"
#include "scripted_vendor.hpp"

namespace gtime {
namespace {

class Queue : public testing::Test {
 protected:
  // One whose end is polled.
  TimedLaunch& push(uint32_t position, int64_t end_ns = 0, Marker stop = Marker::polled) {
    TimedLaunch& launch = launches_.emplace_back();
    launch.position = position;
    launch.row_state = &row_;
    launch.start_marker = Marker::previous;
    launch.stop_marker = stop;
    launch.has_done_event = true;
    launch.done = vendor_.event_at(end_ns);
    queue_.push(launch);
    return launch;
  }
  std::optional<bool> poll_at(int64_t now_ns) {
    vendor_.now_ns = now_ns;
    return queue_.poll(vendor_);
  }
  std::vector<uint32_t> pop_all() {
    std::vector<uint32_t> positions;
    for (; queue_.oldest() != nullptr; queue_.pop()) positions.push_back(queue_.oldest()->position);
    return positions;
  }

  ScriptedVendor vendor_;
  RowState row_;
  std::deque<TimedLaunch> launches_;
  StreamQueue queue_;
};

TEST_F(Queue, LaunchesLeaveInTheStreamsOrderHoweverTheyArrive) {
  std::vector<uint32_t> in_order = {UINT32_MAX - 1, UINT32_MAX, 0, 1};
  std::array<size_t, 4> arrival = {0, 1, 2, 3};
  do {
    for (const size_t i : arrival) push(in_order[i]);
    EXPECT_EQ(pop_all(), in_order);
    EXPECT_FALSE(queue_.has_unseen());
  } while (std::ranges::next_permutation(arrival).found);
}

TEST_F(Queue, OnlyTheFirstUnfinishedLaunchIsPolled) {
  for (uint32_t i = 1; i <= 10; ++i) push(i, int64_t{100} * i);
  EXPECT_EQ(poll_at(0), false);
  EXPECT_EQ(vendor_.queries, 1);
  EXPECT_EQ(poll_at(300), true);
  EXPECT_EQ(vendor_.queries, 5);
  EXPECT_EQ(poll_at(1000), true);
  EXPECT_FALSE(queue_.has_unseen());
}

TEST_F(Queue, AnEndLiesBetweenTheLastPollThatMissedItAndTheFirstThatSawIt) {
  push(1, 100);
  push(2, 200);
  poll_at(0);
  const int64_t before_ns = monotonic_now_ns();
  poll_at(50);
  const int64_t between_ns = monotonic_now_ns();
  poll_at(200);
  for (const TimedLaunch& launch : launches_) {
    EXPECT_GE(launch.stop_poll.pending_ns, before_ns);
    EXPECT_LE(launch.stop_poll.pending_ns, between_ns);
    EXPECT_GE(launch.stop_poll.finished_ns, between_ns);
  }
}

TEST_F(Queue, ALateArrivalIsNotTakenToHaveBeenPendingWithThoseBehindIt) {
  push(2, 200);
  poll_at(150);
  const TimedLaunch& late = push(1, 100);
  EXPECT_EQ(poll_at(150), true);
  EXPECT_EQ(late.stop_poll.pending_ns, 0);
  EXPECT_NE(late.stop_poll.finished_ns, 0);
}

TEST_F(Queue, APolledStartIsSeenBeforeItsEnd) {
  TimedLaunch& launch = push(1, 200);
  launch.start_marker = Marker::polled;
  launch.ready = vendor_.event_at(100);
  EXPECT_EQ(poll_at(50), false);
  EXPECT_EQ(poll_at(150), true);
  EXPECT_NE(launch.start_poll.pending_ns, 0);
  EXPECT_NE(launch.start_poll.finished_ns, 0);
  EXPECT_EQ(launch.stop_poll.finished_ns, 0);
}

TEST_F(Queue, PollingIsNeededOnlyShortlyBeforeAnEndThatNoMarkerShows) {
  push(1, 100, Marker::stamp);
  push(2, 200, Marker::stamp).queued_ns = 10 * kDeepBacklogNs;
  push(3, 300, Marker::deferred).queued_ns = 11 * kDeepBacklogNs;
  EXPECT_FALSE(queue_.needs_polling(0));
  queue_.pop();
  EXPECT_TRUE(queue_.needs_polling(0));
  poll_at(300);
  EXPECT_FALSE(queue_.needs_polling(0));
}

TEST_F(Queue, ALongKernelIsPolledOnlyTowardsItsUsualEnd) {
  row_.typical_ns = 100'000'000;
  push(1, 100'000'000);
  EXPECT_FALSE(queue_.needs_polling(50'000'000));
  EXPECT_TRUE(queue_.needs_polling(75'000'000));
}

TEST_F(Queue, AFailedContextIsReported) {
  push(1);
  vendor_.has_failed = true;
  EXPECT_EQ(poll_at(0), std::nullopt);
}

}  // namespace
}  // namespace gtime
