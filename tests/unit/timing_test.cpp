#include <gtest/gtest.h>

#include <cmath>
#include <set>
#include <thread>

#include "markers/stream_lock.hpp"
#include "os/host.hpp"
#include "timing/context.hpp"
#include "timing/oversubscription_detector.hpp"

namespace gtime {
namespace {

// An event is a pointer to the time at which it fires, on a clock that the test moves.
class ScriptedVendor final : public Vendor {
 public:
  static int64_t& fire_ns(EventHandle event) { return *static_cast<int64_t*>(event); }

  size_t create_events(ContextHandle /*context*/, std::span<EventHandle> events) override {
    for (EventHandle& event : events) event = &events_[made_++];
    return events.size();
  }
  Progress query(EventHandle event) override {
    ++queries;
    return fire_ns(event) <= now_ns ? Progress::finished : Progress::pending;
  }
  std::optional<int64_t> elapsed_ns(EventHandle from, EventHandle to) override {
    if (std::max(fire_ns(from), fire_ns(to)) > now_ns) return std::nullopt;
    const auto ms = static_cast<float>(static_cast<double>(fire_ns(to) - fire_ns(from)) / 1e6);
    return std::llround(static_cast<double>(ms) * 1e6);
  }

  std::string fault_at(EventHandle /*event*/) override { return {}; }
  Progress query_stream(ContextHandle /*context*/, StreamHandle /*stream*/) override {
    return Progress::failed;
  }
  bool runs_now(StreamHandle /*stream*/) override { return true; }
  std::optional<StreamKey> identify(StreamHandle /*stream*/) override { return {}; }
  bool record(EventHandle /*event*/, StreamHandle /*stream*/) override { return true; }
  std::optional<StreamInfo> describe_stream(StreamHandle /*stream*/) override { return {}; }
  ContextInfo describe_context(ContextHandle /*context*/, StreamHandle /*stream*/) override {
    return {};
  }
  bool still_runs_now(StreamHandle stream) override { return runs_now(stream); }
  std::string kernel_name(WorkHandle /*kernel*/, StreamHandle /*stream*/) override { return {}; }
  bool load_kernel(WorkHandle /*kernel*/, ContextHandle /*context*/) override { return true; }
  std::optional<Resources> resources(WorkHandle /*kernel*/, ContextHandle /*context*/) override {
    return {};
  }
  NodeHandle captured_node(StreamHandle /*stream*/) override { return nullptr; }
  ContextHandle current_context() const override { return nullptr; }
  int relax_capture_mode() override { return 0; }
  void restore_capture_mode(int /*previous*/) override {}

  int64_t now_ns = 0;
  int queries = 0;

 private:
  std::array<int64_t, 512> events_{};
  std::atomic<size_t> made_ = 0;
};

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
    context_.reader.follow(pair);
  }

  std::vector<TimelineEntry> poll_at(int64_t now_ns) {
    vendor_.now_ns = now_ns;
    PollResult polled;
    context_.reader.poll(polled);
    EXPECT_TRUE(polled.lost.empty());
    std::vector<TimelineEntry> entries;
    entries.reserve(polled.timed.size());
    for (const PollResult::Timed& timed : polled.timed) entries.push_back(timed.entry);
    return entries;
  }

  ScriptedVendor vendor_;
  Context context_{vendor_, nullptr, {}, kCapacity};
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

TEST(OversubscriptionDetector, CountsOnlyStreamsThatAreBusyAtOnce) {
  constexpr int64_t kMs = 1'000'000;
  OversubscriptionDetector detector(2);
  for (int64_t i = 0; i < 100; ++i) detector.add(i * kMs, (i + 2) * kMs);
  detector.evaluate(200 * kMs);
  EXPECT_FALSE(detector.is_oversubscribed());
  // A pending pair is offered at each poll, and its past counts once.
  for (int poll = 0; poll < 3; ++poll) {
    for (int stream = 0; stream < 3; ++stream) detector.add(200 * kMs, 201 * kMs);
    detector.evaluate(201 * kMs);
  }
  EXPECT_FALSE(detector.is_oversubscribed());
  for (int stream = 0; stream < 3; ++stream) detector.add(200 * kMs, 205 * kMs);
  detector.evaluate(205 * kMs);
  EXPECT_TRUE(detector.is_oversubscribed());
}

}  // namespace
}  // namespace gtime
