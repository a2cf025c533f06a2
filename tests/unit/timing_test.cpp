#include <gtest/gtest.h>

#include <set>
#include <thread>

#include "markers/stream_lock.hpp"
#include "os/host.hpp"
#include "sampling/hook_timer.hpp"
#include "scripted_vendor.hpp"
#include "timing/context.hpp"

namespace gtime {
namespace {

class Pairs : public testing::Test {
 protected:
  static constexpr uint32_t kCapacity = 100;

  TimedLaunch* take_chain() {
    TimedLaunch* chain = context_.pool.take_batch();
    return chain != nullptr ? chain : context_.pool.create_batch(vendor_, nullptr);
  }

  void launch(uint32_t stream_uid, int64_t start_ns, int64_t duration_ns) {
    TimedLaunch* pair = take_chain();
    context_.pool.give_back(pair->next);
    ScriptedVendor::fire_ns(pair->start) = start_ns;
    ScriptedVendor::fire_ns(pair->stop) = start_ns + duration_ns;
    pair->stream_uid = pair->row = stream_uid;
    pair->stream_state = &streams_.at(stream_uid);
    pair->row_state = &row_;
    pair->position = ++launches_;
    context_.reader.follow(*pair);
  }

  std::vector<TimelineEntry> poll_at(int64_t now_ns) {
    vendor_.now_ns = now_ns;
    PollResult polled;
    context_.reader.read_finished(polled);
    EXPECT_TRUE(polled.lost.empty());
    std::vector<TimelineEntry> entries;
    entries.reserve(polled.timed.size());
    for (const PollResult::Timed& timed : polled.timed) entries.push_back(timed.entry);
    return entries;
  }

  ScriptedVendor vendor_;
  DeviceQueues queues_{std::nullopt};
  std::array<StreamState, 3> streams_{StreamState(queues_), StreamState(queues_),
                                      StreamState(queues_)};
  RowState row_;
  uint32_t launches_ = 0;
  Context context_{vendor_, nullptr, {}, queues_, kCapacity};
};

TEST_F(Pairs, NoneIsEverHeldByTwoThreadsOrLost) {
  {
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 20'000; ++i) {
          TimedLaunch* chain = take_chain();
          if (chain == nullptr) continue;
          ASSERT_EQ(std::exchange(chain->thread, this_thread_id()), 0);
          context_.pool.give_back(std::exchange(chain->next, nullptr));
          ASSERT_EQ(std::exchange(chain->thread, 0), this_thread_id());
          context_.pool.give_back(chain);
        }
      });
    }
  }
  std::multiset<TimedLaunch*> all;
  while (TimedLaunch* pair = take_chain()) {
    for (; pair != nullptr; pair = pair->next) all.insert(pair);
  }
  EXPECT_EQ(all.size(), kCapacity);
  EXPECT_EQ(std::set(all.begin(), all.end()).size(), kCapacity);
}

TEST_F(Pairs, ASlowStreamDelaysNoOther) {
  launch(1, 0, 1'000'000'000);
  launch(2, 0, 1000);
  ASSERT_EQ(poll_at(5000).size(), 1U);
  EXPECT_FALSE(context_.reader.is_idle());
  EXPECT_EQ(poll_at(1'000'000'000).at(0).row, 1U);
  EXPECT_TRUE(context_.reader.is_idle());
}

TEST_F(Pairs, OnlyAnUnfinishedPairIsQueriedAndThoseBehindItWait) {
  for (int64_t i = 0; i < 64; ++i) launch(1, i == 40 ? 1'000'000 : i * 1000, 500);
  EXPECT_EQ(poll_at(100'000).size(), 40U);
  EXPECT_EQ(vendor_.queries, 1);
  EXPECT_EQ(poll_at(2'000'000).size(), 24U);
}

TEST_F(Pairs, AShortKernelIsExactAfterDays) {
  constexpr int64_t kDaysNs = int64_t{3} * 86400 * 1'000'000'000;
  launch(1, 0, 1000);
  launch(1, kDaysNs, 10'000);
  EXPECT_EQ(poll_at(2 * kDaysNs).at(1).raw_ns, 10'000);
}

TEST(StreamLock, AThreadThatHasJustJoinedNeverHoldsItWithTheFirst) {
  constexpr int kRounds = 2000;
  std::vector<StreamLock> locks(kRounds);
  std::vector<std::atomic<int>> holders(kRounds);
  std::atomic<int> arrivals = 0;
  std::atomic<int> overlaps = 0;
  for (StreamLock& each : locks) each.join(1);
  const auto run = [&](int32_t thread) {
    for (int round = 0; round < kRounds; ++round) {
      for (++arrivals; arrivals < 2 * (round + 1);) std::this_thread::yield();
      if (thread != 1) locks[round].join(thread);
      const StreamLock::Ticket ticket = locks[round].lock(StreamLock::Mode::exclusive);
      if (ticket.hold != StreamLock::Hold::timed_out) {
        if (++holders[round] > 1) ++overlaps;
        --holders[round];
      }
      locks[round].unlock(ticket);
    }
  };
  std::thread second(run, 2);
  run(1);
  second.join();
  EXPECT_EQ(overlaps, 0);
}

TEST(HookTimer, APauseIsTenMillisecondsAtAnyRateOfTheCounter) {
  for (const double ns_per_tick : {0.25, 40.0}) {
    for (const double gap_ns : {8e6, 12e6}) {
      HookTimer timer(ns_per_tick);
      Random random(1);
      const auto gap_ticks = static_cast<int64_t>(gap_ns / ns_per_tick);
      timer.end(1, true, random);
      timer.end(1 + gap_ticks, true, random);
      const HookTimer::Sums sums = timer.take();
      EXPECT_EQ(sums.gap_ticks, gap_ns < 10e6 ? gap_ticks : 0);
      // The counter has long passed 1, so the launch looks interrupted.
      EXPECT_NEAR(static_cast<double>(sums.own_ticks) * ns_per_tick, 1500, ns_per_tick);
    }
  }
}

TEST(HookTimer, ALibrarysHookCountsOnceWithTheLaunchThatFollowsIt) {
  HookTimer timer(1.0);
  Random random(1);
  for (const bool is_in_call : {true, false}) {
    while (!timer.is_next_due())
      if (timer.is_due()) timer.end(2, true, random);
    // Each part looks interrupted, and so counts as 1,500 ns.
    if (is_in_call) timer.add_to_next(1);
    ASSERT_TRUE(timer.is_due());
    timer.end(1, true, random);
    EXPECT_EQ(timer.take().own_ticks, is_in_call ? 3000 : 1500);
  }
}

TEST(StreamLock, AThreadThatCannotWaitSpoilsEveryBracketThatItTouches) {
  StreamLock stream_lock;
  stream_lock.join(1);
  const StreamLock::Ticket first = stream_lock.lock(StreamLock::Mode::exclusive);
  stream_lock.join(2);
  const StreamLock::Ticket timed_out = stream_lock.lock(StreamLock::Mode::exclusive);
  EXPECT_EQ(timed_out.hold, StreamLock::Hold::timed_out);
  EXPECT_FALSE(stream_lock.unlock(first));
  EXPECT_FALSE(stream_lock.unlock(stream_lock.lock(StreamLock::Mode::exclusive)));
  EXPECT_FALSE(stream_lock.unlock(timed_out));
  EXPECT_TRUE(stream_lock.unlock(stream_lock.lock(StreamLock::Mode::exclusive)));
}

TEST(StreamLock, ACallThatWaitsHoldsUpNobodyAndSpoilsTheBracketsAtItsEnds) {
  StreamLock stream_lock;
  stream_lock.join(1);
  stream_lock.join(2);
  EXPECT_TRUE(stream_lock.unlock(stream_lock.lock(StreamLock::Mode::observe)));
  const StreamLock::Ticket at_start = stream_lock.lock(StreamLock::Mode::exclusive);
  const StreamLock::Ticket observer = stream_lock.lock(StreamLock::Mode::observe);
  EXPECT_FALSE(stream_lock.unlock(at_start));
  EXPECT_TRUE(stream_lock.unlock(stream_lock.lock(StreamLock::Mode::exclusive)));
  const StreamLock::Ticket at_end = stream_lock.lock(StreamLock::Mode::exclusive);
  EXPECT_FALSE(stream_lock.unlock(observer));
  EXPECT_FALSE(stream_lock.unlock(at_end));
}

TEST(StreamLock, UntimedLaunchesPassOneAnotherButNoBracket) {
  StreamLock stream_lock;
  stream_lock.join(1);
  stream_lock.join(2);
  const StreamLock::Ticket first = stream_lock.lock(StreamLock::Mode::shared);
  const StreamLock::Ticket second = stream_lock.lock(StreamLock::Mode::shared);
  EXPECT_EQ(second.hold, StreamLock::Hold::shared);
  stream_lock.unlock(second);
  EXPECT_FALSE(stream_lock.unlock(stream_lock.lock(StreamLock::Mode::exclusive)));
  stream_lock.unlock(first);
  const StreamLock::Ticket bracket = stream_lock.lock(StreamLock::Mode::exclusive);
  EXPECT_EQ(bracket.hold, StreamLock::Hold::exclusive);
  stream_lock.unlock(stream_lock.lock(StreamLock::Mode::shared));
  EXPECT_FALSE(stream_lock.unlock(bracket));
}

TEST(StreamLock, AfterGivingUpOnceItIsUsedAgainWhenTheStuckLaunchEnds) {
  StreamLock stream_lock(StreamLock::Wait::until_timeout);
  stream_lock.join(1);
  stream_lock.join(2);
  const StreamLock::Ticket stuck = stream_lock.lock(StreamLock::Mode::exclusive);
  // Waiting for each of these would take longer than the tests may run.
  for (int i = 0; i < 100'000; ++i)
    ASSERT_FALSE(stream_lock.unlock(stream_lock.lock(StreamLock::Mode::exclusive)));
  EXPECT_FALSE(stream_lock.unlock(stuck));
  EXPECT_TRUE(stream_lock.unlock(stream_lock.lock(StreamLock::Mode::exclusive)));
}

}  // namespace
}  // namespace gtime
