#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "config/values.hpp"
#include "ranges/range_tree.hpp"
#include "stats/busy_time.hpp"

namespace gtime {
namespace {

// The lengths of the gaps, longest first, found by marking each nanosecond.
std::vector<int64_t> gaps_by_marking(const std::vector<BusyTime::Work>& all) {
  std::vector<bool> busy(std::ranges::max(all, {}, &BusyTime::Work::end_ns).end_ns);
  for (const BusyTime::Work& work : all)
    std::fill(busy.begin() + work.start_ns, busy.begin() + work.end_ns, true);
  std::vector<int64_t> gaps;
  for (auto at = std::ranges::find(busy, true);
       (at = std::find(at, busy.end(), false)) != busy.end();) {
    const auto end = std::find(at, busy.end(), true);
    gaps.push_back(end - at);
    at = end;
  }
  std::ranges::sort(gaps, std::greater());
  return gaps;
}

void expect_marked_result(const BusyTime& busy, const std::vector<BusyTime::Work>& all,
                          int64_t tolerance_ns) {
  const Activity activity = busy.activity();
  std::vector<int64_t> gaps = gaps_by_marking(all);
  const int64_t idle_ns = std::accumulate(gaps.begin(), gaps.end(), int64_t{0});
  EXPECT_LE(std::abs(activity.last_ns - activity.first_ns - activity.busy_ns - idle_ns),
            tolerance_ns);
  gaps.resize(std::min(gaps.size(), BusyTime::kLongestGaps));
  EXPECT_TRUE(std::ranges::equal(activity.longest_gaps, gaps, {}, &Gap::ns));
  for (const Gap& gap : activity.longest_gaps)
    EXPECT_EQ(all.at(gap.ended_by).start_ns, gap.start_ns + gap.ns);
}

TEST(BusyTime, WorkInAnyOrderGivesItsUnionAndItsLongestGaps) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::vector<BusyTime::Work> all;
    BusyTime busy;
    for (int batches = 0; batches < 6; ++batches) {
      std::vector<BusyTime::Work> batch(1 + random() % 8);
      for (BusyTime::Work& work : batch) {
        const auto start_ns = static_cast<int64_t>(random() % 1000);
        work = {start_ns, start_ns + 1 + static_cast<int64_t>(random() % (1 + seed)),
                static_cast<uint32_t>(all.size())};
        all.push_back(work);
      }
      busy.add(batch);
    }
    expect_marked_result(busy, all, 0);
  }
}

TEST(BusyTime, ForgettingOldGapsLosesNeitherTheirTimeNorTheLongest) {
  std::mt19937 random(1);
  std::vector<BusyTime::Work> all;
  BusyTime busy(256);
  for (int64_t now_ns = 0; all.size() < 20'000;) {
    now_ns += static_cast<int64_t>(
        1 + (all.size() % 4000 == 10 ? 100 + all.size() / 100 : random() % 20));
    BusyTime::Work work{now_ns, now_ns + 5, static_cast<uint32_t>(all.size())};
    now_ns = all.emplace_back(work).end_ns;
    busy.add({&work, 1});
  }
  expect_marked_result(busy, all, 1);
}

TEST(Ranges, PastTheLimitEachParentHasOneMoreChild) {
  WarningLog warnings;
  const std::vector<NamePattern> selection = {NamePattern("wanted")};
  RangeTree tree(selection, warnings, {.ranges = 3});
  const RangeTree::Node outer = tree.enter(tree.root(), "", "outer", false);
  const uint32_t kept = tree.enter(outer, "", "a", false).range;
  const RangeTree::Node wanted = tree.enter(outer, "", "wanted", false);
  EXPECT_EQ(tree.enter(outer, "", "c", false).range, wanted.range);
  EXPECT_EQ(tree.enter(wanted, "", "d", false).range, wanted.range);
  EXPECT_EQ(tree.enter(outer, "", "a", false).range, kept);
  EXPECT_TRUE(wanted.is_selected);
  EXPECT_FALSE(tree.enter(outer, "", "c", false).is_selected);
  const Range last = tree.take_new_ranges().back();
  EXPECT_EQ(std::tuple(last.id, last.parent, last.label),
            std::tuple(wanted.range, outer.range, "[other ranges]"));
}

TEST(Ranges, NumbersAndIdsFoldIntoOnePattern) {
  WarningLog warnings;
  const std::vector<NamePattern> selection;
  RangeTree tree(selection, warnings, {.labels_alike = 0});
  tree.enter(tree.root(), "", "req-9f3a77c1-0b2e conv2d at 0x7fe1, step 1204", false);
  EXPECT_EQ(tree.take_new_ranges().back().label, "req-#-# conv#d at #, step #");
}

TEST(Ranges, OnlyPyTorchsNumbersAreTakenOut) {
  EXPECT_EQ(without_operator_ids("aten::mm, op_id = 4, input_op_ids = [(1,0)]"), "aten::mm");
  EXPECT_EQ(without_operator_ids("step 3, seq = last"), "step 3, seq = last");
}

TEST(Durations, AnySpellingOfAUnitGivesTheSameTime) {
  for (const char* text :
       {"1.5s", " 1500 MS ", "1500000us", "1500000\u00b5s", "0.025min", "1.5 seconds"}) {
    EXPECT_EQ(parse_duration(text), 1'500'000'000) << text;
  }
  EXPECT_EQ(parse_duration("0"), 0);
  for (const char* text : {"", "5", "s", "1,5s", "nan s", "1e30h"})
    EXPECT_THROW(parse_duration(text), BadSetting) << text;
}

}  // namespace
}  // namespace gtime
