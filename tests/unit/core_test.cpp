#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <set>
#include <thread>

#include "core/catalog.hpp"
#include "core/context.hpp"
#include "core/device_clock.hpp"
#include "core/outbox.hpp"
#include "core/stream_turn.hpp"
#include "record/host.hpp"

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

  bool runs_now(StreamHandle /*stream*/) override { return true; }
  std::optional<StreamKey> identify(StreamHandle /*stream*/) override { return {}; }
  bool record(EventHandle /*event*/, StreamHandle /*stream*/) override { return true; }
  std::optional<StreamInfo> describe_stream(StreamHandle /*stream*/) override { return {}; }
  ContextInfo describe_context(ContextHandle /*context*/, StreamHandle /*stream*/) override {
    return {};
  }
  std::string kernel_name(WorkHandle /*kernel*/) override { return {}; }
  void load_kernel(WorkHandle /*kernel*/, ContextHandle /*context*/) override {}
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
    return outcomes.timed;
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

TEST_F(Pairs, OneQueryAnswersForManyButAnUnfinishedOneAmongThemWaits) {
  for (int64_t i = 0; i < 64; ++i) launch(1, i == 40 ? 1'000'000 : i * 1000, 500);
  EXPECT_EQ(poll_at(100'000).size(), 40U);
  EXPECT_LE(vendor_.queries, 5);
  EXPECT_EQ(poll_at(2'000'000).size(), 24U);
}

TEST_F(Pairs, AShortKernelIsExactAfterDays) {
  constexpr int64_t kDaysNs = int64_t{3} * 86400 * 1'000'000'000;
  launch(1, 0, 1000);
  launch(1, kDaysNs, 10'000);
  EXPECT_EQ(poll_at(2 * kDaysNs).at(1).raw_ns, 10'000);
}

TEST(DeviceClock, FollowsDriftInEitherDirection) {
  for (const int64_t ppm : {-80, 0, 80}) {
    std::mt19937 random(7);
    DeviceClock clock;
    for (int64_t recorded_ns = 0; recorded_ns < 100'000'000'000; recorded_ns += 1'000'000) {
      const bool idle = recorded_ns % 10'000'000 == 0;
      const auto fired_ns =
          static_cast<int64_t>(recorded_ns + 2000 + random() % (idle ? 500 : 900'000));
      const int64_t device_ns = 777'000'000'000 + fired_ns + fired_ns * ppm / 1'000'000;
      clock.fired_after(device_ns, recorded_ns);
      ASSERT_LE(std::abs(clock.to_host_ns(device_ns) - fired_ns), 6000) << ppm;
    }
  }
}

TEST(DeviceClock, StartsAfreshAfterAJump) {
  DeviceClock clock;
  clock.fired_after(1000, 500);
  clock.fired_before(9'000'000'000, 3000);
  clock.fired_after(9'000'000'000, 2000);
  EXPECT_EQ(clock.to_host_ns(9'000'000'000), 2000);
}

TEST(StreamTurn, AThreadThatCannotWaitSpoilsEveryBracketThatItTouches) {
  StreamTurn turn;
  const StreamTurn::Ticket first = turn.enter();
  const StreamTurn::Ticket intruder = turn.enter();
  EXPECT_FALSE(intruder.holds_turn);
  EXPECT_FALSE(turn.leave(first));
  EXPECT_FALSE(turn.leave(turn.enter()));
  EXPECT_FALSE(turn.leave(intruder));
  EXPECT_TRUE(turn.leave(turn.enter()));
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
    return catalog.row({.kernel = kept, .shape = {.grid = {grid, 1, 1}}});
  };
  EXPECT_EQ(row(1), 1U);
  EXPECT_EQ(row(2), row(3));
  EXPECT_EQ(catalog.take_new_definitions().rows.back().kernel, kept);
  EXPECT_EQ(ledger.warnings().size(), 3U);
}

TEST(Catalog, KeepsOverlongNamesApart) {
  const NameFilter filter;
  Ledger ledger;
  Catalog catalog(filter, ledger, {});
  const std::string start(2 * kMaxNameBytes, 'x');
  EXPECT_NE(catalog.kernel(start + "a").id, catalog.kernel(start + "b").id);
  EXPECT_EQ(catalog.take_new_definitions().kernels.front().mangled.size(), kMaxNameBytes);
}

}  // namespace
}  // namespace gtime
