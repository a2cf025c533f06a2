#include <gtest/gtest.h>

#include <cmath>
#include <set>
#include <thread>

#include "core/catalog.hpp"
#include "core/context.hpp"
#include "core/outbox.hpp"
#include "core/queue_watch.hpp"
#include "core/stream_turn.hpp"
#include "os/host.hpp"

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
  int relax_capture_rules() override { return 0; }
  void restore_capture_rules(int /*previous*/) override {}

  int64_t now_ns = 0;
  int queries = 0;

 private:
  std::array<int64_t, 512> events_{};
  std::atomic<size_t> made_ = 0;
};

class Pairs : public testing::Test {
 protected:
  static constexpr uint32_t kCapacity = 100;

  EventPair* take_chain() {
    EventPair* chain = context_.pool.take_batch();
    return chain != nullptr ? chain : context_.pool.create_batch(vendor_, nullptr);
  }

  void launch(uint32_t lane, int64_t start_ns, int64_t duration_ns) {
    EventPair* pair = take_chain();
    context_.pool.give_back(pair->next);
    ScriptedVendor::fire_ns(pair->start) = start_ns;
    ScriptedVendor::fire_ns(pair->stop) = start_ns + duration_ns;
    pair->lane = pair->row = lane;
    context_.reader.follow(pair);
  }

  std::vector<TimelineEntry> poll_at(int64_t now_ns) {
    vendor_.now_ns = now_ns;
    Outcomes outcomes;
    context_.reader.poll(outcomes);
    EXPECT_TRUE(outcomes.lost.empty());
    std::vector<TimelineEntry> entries;
    entries.reserve(outcomes.timed.size());
    for (const Outcomes::Timed& timed : outcomes.timed) entries.push_back(timed.entry);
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
          EventPair* chain = take_chain();
          if (chain == nullptr) continue;
          ASSERT_EQ(std::exchange(chain->thread, this_thread_id()), 0);
          context_.pool.give_back(std::exchange(chain->next, nullptr));
          ASSERT_EQ(std::exchange(chain->thread, 0), this_thread_id());
          context_.pool.give_back(chain);
        }
      });
    }
  }
  std::multiset<EventPair*> all;
  while (EventPair* pair = take_chain()) {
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

TEST(StreamTurn, AThreadThatCannotWaitSpoilsEveryBracketThatItTouches) {
  StreamTurn turn;
  turn.join(1);
  const StreamTurn::Ticket first = turn.enter(StreamTurn::Need::stream);
  turn.join(2);
  const StreamTurn::Ticket intruder = turn.enter(StreamTurn::Need::stream);
  EXPECT_EQ(intruder.place, StreamTurn::Place::intruder);
  EXPECT_FALSE(turn.leave(first));
  EXPECT_FALSE(turn.leave(turn.enter(StreamTurn::Need::stream)));
  EXPECT_FALSE(turn.leave(intruder));
  EXPECT_TRUE(turn.leave(turn.enter(StreamTurn::Need::stream)));
}

TEST(StreamTurn, ACallThatWaitsHoldsUpNobodyAndSpoilsTheBracketsAtItsEnds) {
  StreamTurn turn;
  turn.join(1);
  turn.join(2);
  EXPECT_TRUE(turn.leave(turn.enter(StreamTurn::Need::nothing)));
  const StreamTurn::Ticket at_start = turn.enter(StreamTurn::Need::stream);
  const StreamTurn::Ticket watcher = turn.enter(StreamTurn::Need::nothing);
  EXPECT_FALSE(turn.leave(at_start));
  EXPECT_TRUE(turn.leave(turn.enter(StreamTurn::Need::stream)));
  const StreamTurn::Ticket at_end = turn.enter(StreamTurn::Need::stream);
  EXPECT_FALSE(turn.leave(watcher));
  EXPECT_FALSE(turn.leave(at_end));
}

TEST(StreamTurn, UntimedLaunchesPassOneAnotherButNoBracket) {
  StreamTurn turn;
  turn.join(1);
  turn.join(2);
  const StreamTurn::Ticket first = turn.enter(StreamTurn::Need::no_bracket);
  const StreamTurn::Ticket second = turn.enter(StreamTurn::Need::no_bracket);
  EXPECT_EQ(second.place, StreamTurn::Place::passer);
  turn.leave(second);
  EXPECT_FALSE(turn.leave(turn.enter(StreamTurn::Need::stream)));
  turn.leave(first);
  const StreamTurn::Ticket bracket = turn.enter(StreamTurn::Need::stream);
  EXPECT_EQ(bracket.place, StreamTurn::Place::holder);
  turn.leave(turn.enter(StreamTurn::Need::no_bracket));
  EXPECT_FALSE(turn.leave(bracket));
}

TEST(StreamTurn, AfterGivingUpOnceItIsUsedAgainWhenTheStuckLaunchEnds) {
  StreamTurn turn(StreamTurn::Patience::once);
  turn.join(1);
  turn.join(2);
  const StreamTurn::Ticket stuck = turn.enter(StreamTurn::Need::stream);
  // Waiting for each of these would take longer than the tests may run.
  for (int i = 0; i < 100'000; ++i) ASSERT_FALSE(turn.leave(turn.enter(StreamTurn::Need::stream)));
  EXPECT_FALSE(turn.leave(stuck));
  EXPECT_TRUE(turn.leave(turn.enter(StreamTurn::Need::stream)));
}

TEST(QueueWatch, CountsOnlyStreamsThatAreBusyAtOnce) {
  constexpr int64_t kMs = 1'000'000;
  QueueWatch watch(2);
  for (int64_t i = 0; i < 100; ++i) watch.add(i * kMs, (i + 2) * kMs);
  watch.judge(200 * kMs);
  EXPECT_FALSE(watch.is_crowded());
  // A pending pair is offered at each poll, and its past counts once.
  for (int poll = 0; poll < 3; ++poll) {
    for (int stream = 0; stream < 3; ++stream) watch.add(200 * kMs, 201 * kMs);
    watch.judge(201 * kMs);
  }
  EXPECT_FALSE(watch.is_crowded());
  for (int stream = 0; stream < 3; ++stream) watch.add(200 * kMs, 205 * kMs);
  watch.judge(205 * kMs);
  EXPECT_TRUE(watch.is_crowded());
}

TEST(Outboxes, CountsAreExactWhileThreadsComeAndGo) {
  Outboxes outboxes;
  TotalsByRow totals;
  const auto sweep = [&] {
    for (Outbox* outbox = outboxes.first(); outbox != nullptr; outbox = outbox->next())
      outbox->sweep(totals, 0);
  };
  for (int wave = 0; wave < 10; ++wave) {
    std::array<std::jthread, 3> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        Outbox& outbox = outboxes.acquire();
        for (uint32_t i = 0; i < 1000; ++i) outbox.counter(i % 10).count_untimed(Reason::warm_up);
        outbox.release();
      });
    }
    sweep();
  }
  sweep();
  EXPECT_EQ(totals[9].launches, 3000U);
  EXPECT_EQ(totals[9].untimed[Reason::warm_up], 3000U);
}

TEST(Catalog, FoldsPastItsLimitsAndSaysSo) {
  const NameFilter filter{.exclude = {NamePattern("hidden")}};
  Ledger ledger;
  Catalog catalog(filter, ledger, {.kernels = 1, .graphs = 1, .streams = 1, .rows = 1});
  const uint32_t kept = catalog.kernel("kept").id;
  EXPECT_EQ(catalog.kernel("second").id, catalog.kernel("third").id);
  EXPECT_FALSE(catalog.kernel("hidden").admitted);
  EXPECT_EQ(catalog.kernel("kept").id, kept);
  EXPECT_EQ(catalog.stream(10, {}), 1U);
  EXPECT_EQ(catalog.stream(11, {}), 0U);
  const auto row = [&](uint32_t grid) {
    return catalog.row({.kernel = kept, .shape = {.grid = {grid, 1, 1}}}).id;
  };
  EXPECT_EQ(row(1), 1U);
  EXPECT_EQ(row(2), row(3));
  EXPECT_EQ(catalog.take_new_definitions().rows.back().kernel, kept);
  EXPECT_EQ(ledger.warnings().size(), 3U);
}

TEST(Catalog, FoldsNewGraphsOnceTheirKernelsHaveFilledTheirRows) {
  const NameFilter filter;
  Ledger ledger;
  Catalog catalog(filter, ledger, {.rows = 1, .rows_in_graphs = 1});
  std::array<int, 2> handles{};
  const KernelState& first = catalog.graph(&handles[0], 1);
  const Shape shape{.grid = {2, 1, 1}};
  EXPECT_EQ(catalog.row({.kernel = 9, .shape = shape, .graph = first.id}).shape, shape);
  EXPECT_EQ(catalog.row({.kernel = 9, .shape = shape}).shape, shape);
  EXPECT_FALSE(first.is_folded);
  EXPECT_TRUE(catalog.graph(&handles[1], 1).is_folded);
}

TEST(Catalog, KeepsOverlongNamesApart) {
  const NameFilter filter;
  Ledger ledger;
  Catalog catalog(filter, ledger, {});
  const std::string start(2 * kMaxNameBytes, 'x');
  EXPECT_NE(catalog.kernel(start + "a").id, catalog.kernel(start + "b").id);
  EXPECT_EQ(catalog.take_new_definitions().kernels.front().mangled.text().size(), kMaxNameBytes);
}

}  // namespace
}  // namespace gtime
