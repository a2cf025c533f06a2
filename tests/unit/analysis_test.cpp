#include <gtest/gtest.h>

#include "os/host.hpp"
#include "report/terminal.hpp"
#include "report/units.hpp"
#include "small_runs.hpp"

namespace gtime {
namespace {

TEST_F(OneGraph, NodesOfUnlikeLengthsInOneRowAreEstimatedByTheirMean) {
  add_graph(1'100'000, {100'000, 900'000, 100'000, 900'000});
  const Summary result = summary();
  EXPECT_EQ(result.total_ns, 100'000'000);
  EXPECT_EQ(result.graphs.at(0).times.value_or(Times()).total_ns, 110'000'000);
  EXPECT_EQ(result.total_ci95_ns, 0);
  EXPECT_TRUE(result.warnings.empty());
}

TEST_F(OneGraph, NodesWithSitesOfTheirOwnAreEstimatedApart) {
  add_graph(1'100'000, {100'000, 100'000});
  RowTotals& longer = add_row(3, 200, {900'000, 900'000});
  longer.untimed[Reason::sampled_out] = 198;
  longer.sample_means = SampleMeans::of_growth(900'000, 0, 100);
  std::vector<Row>& rows = update_.definitions.rows;
  rows[1].stack = 1;
  rows[2] = {3, 1, 1, 0, rows[1].shape, 2, 0, 2};
  update_.definitions.python_frames = {{1, "/x/a/model.py", "f", 7}, {2, "/x/b/model.py", "f", 7}};
  update_.definitions.stacks = {{1, {}, {1}}, {2, {}, {2}}};
  const Summary result = summary({.by = {Dimension::site}});
  EXPECT_EQ(result.lines.at(0).times.value_or(Times()).total_ns, 180'000'000);
  EXPECT_EQ(result.origins.at(result.lines.at(0).origin.value_or(0)).text(), "b/model.py:7 in f");
}

TEST_F(OneKernel, ACopyIsNotEstimatedFromThoseOfAnotherSize) {
  update_.definitions.kernels.front().kind = WorkKind::copy;
  add_row(10, 2, {20, 20}).bytes = 2000;
  RowTotals& large = add_row(30, 1, {});
  large.bytes = 1'000'000'000;
  large.untimed[Reason::sampled_out] = 1;
  const ReportLine line = summary().transfers.at(0);
  EXPECT_EQ(line.gb_per_s(), 50);
  EXPECT_TRUE(line.times.value_or(Times()).is_lower_bound);
}

TEST_F(OneGraph, OneSampleGivesNoIntervalHoweverManyReadingsItHas) {
  add_graph(1'100'000, {500'000, 500'000});
  EXPECT_EQ(summary().total_ci95_ns, std::nullopt);
}

TEST_F(OneGraph, WithoutAReadingTheKernelLeavesItsTimeToTheGraph) {
  add_graph(1'100'000, {});
  const Summary result = summary();
  EXPECT_EQ(result.total_ns, 110'000'000);
  EXPECT_EQ(result.lines.at(1).counts.untimed[Reason::in_graph], 200U);
  EXPECT_EQ(result.graphs.at(0).replays.whole_reason, "few_replays");
}

TEST_F(OneGraph, TimeThatTheSamplesMissedStaysWithTheGraphAndIsWarnedOf) {
  add_graph(3'100'000, {100'000, 900'000, 100'000, 900'000});
  const Summary result = summary();
  EXPECT_DOUBLE_EQ(result.total_ns.value_or(0), 300'000'000);
  EXPECT_EQ(result.lines.at(0).name, "graph #1");
  EXPECT_EQ(result.lines.at(1).times.value_or(Times()).total_ci95_ns, std::nullopt);
  EXPECT_EQ(result.warnings.size(), 1U);
}

TEST_F(OneGraph, WithBranchesTheReplaysThatCouldNotBeSampledKeepTheirTime) {
  add_graph(500'000, {500'000, 500'000});
  update_.totals[2].besides_kernels = {};
  update_.totals[1].untimed[Reason::sampled_out] -= 80;
  update_.totals[1].untimed[Reason::in_graph] = 80;
  EXPECT_DOUBLE_EQ(summary().total_ns.value_or(0), 120 * 500'000 + 40 * 500'000);
}

TEST_F(OneKernel, ExcludedLaunchesAreCountedButInNoTotal) {
  add_row(1, 10, {100, 300}).untimed[Reason::warm_up] = 8;
  const ReportLine line = summary().lines.at(0);
  EXPECT_EQ(line.counts.launches, 10U);
  const Times times = line.times.value_or(Times());
  EXPECT_EQ(times.total_ns, 400);
  EXPECT_FALSE(times.estimated);
  EXPECT_EQ(times.total_ci95_ns, 0);
}

TEST_F(OneKernel, LostLaunchesAreEstimatedFromTheirOwnShape) {
  add_row(1, 2, {10, 10});
  add_row(2, 10, {900, 1100}).untimed[Reason::pool_empty] = 8;
  const Summary result = summary();
  const Times times = result.lines.at(0).times.value_or(Times());
  EXPECT_EQ(times.total_ns, 10'020);
  EXPECT_TRUE(times.estimated);
  EXPECT_GT(times.total_ci95_ns, 0);
  EXPECT_EQ(result.warnings.size(), 1U);
}

TEST_F(OneKernel, ASlightLossIsSetApartFromTheWarningsForPeople) {
  RowTotals& totals = add_row(1, 201, {});
  for (int i = 0; i < 200; ++i) totals.times.add(1000);
  totals.untimed[Reason::stalled] = 1;
  const Summary result = summary();
  EXPECT_TRUE(result.is_estimated() && result.warnings.empty());
  EXPECT_EQ(result.slight_warnings.size(), 1U);
}

TEST_F(OneKernel, AShapeWithoutReadingsBorrowsTheKernelsMeanAndNothingElse) {
  add_row(1, 1, {1000});
  add_row(2, 5, {}).untimed[Reason::pool_empty] = 5;
  const Times times = summary({.by = {Dimension::shape}}).lines.at(0).times.value_or(Times());
  EXPECT_EQ(times.total_ns, 5000);
  EXPECT_EQ(times.median_ns, std::nullopt);
  EXPECT_EQ(times.total_ci95_ns, std::nullopt);
}

TEST_F(OneKernel, SampledOutLaunchesAreEstimatedWithoutAWarning) {
  RowTotals& totals = add_row(1, 101, {50'000});
  for (int i = 0; i < 10; ++i) totals.times.add(1000, 10);
  totals.untimed[Reason::sampled_out] = 90;
  const Summary result = summary();
  // The cold first launch stands for itself alone.
  EXPECT_EQ(result.total_ns, 50'000 + 100 * 1000);
  EXPECT_TRUE(result.is_estimated() && result.total_ci95_ns);
  EXPECT_EQ(result.counts.pending, 0U);
  EXPECT_TRUE(result.warnings.empty() && result.slight_warnings.empty());
}

TEST_F(OneKernel, AStreamWithoutReadingsBorrowsFromTheSameShape) {
  add_row(1, 2, {1000, 1000});
  add_row(2, 2, {9000, 9000});
  add_row(3, 10, {}).untimed[Reason::sampled_out] = 10;
  update_.definitions.rows.back().shape = update_.definitions.rows.front().shape;
  EXPECT_EQ(summary().total_ns, 12 * 1000 + 2 * 9000);
}

TEST_F(OneKernel, AKernelThatWasLoadedAndRefusedHasNoRow) {
  add_row(1, 0, {}).load_ns = 300'000;
  EXPECT_TRUE(summary().lines.empty());
}

TEST_F(OneKernel, TheRawViewShowsTheRawReadings) {
  RowTotals& totals = add_row(1, 1, {1000});
  totals.raw_times.add(4000);
  EXPECT_EQ(summary({.raw = true}).total_ns, 4000);
}

TEST_F(OneKernel, TheSlowdownIsOverTheTimeWithoutItsCost) {
  add_row(1, 1, {1000});
  update_.status.overhead = {.cost_ns = 20, .active_ns = 120};
  const Summary result = summary();
  EXPECT_DOUBLE_EQ(result.slowdown.value_or(Slowdown()).fraction, 0.2);
  EXPECT_NE(render_table(run_, result, {.details = true}, {}).find("--max-overhead"),
            std::string::npos);
}

TEST_F(OneKernel, ATimeThatIsNotKnownIsNotZero) {
  add_row(1, 3, {}).untimed[Reason::fault] = 3;
  const Summary result = summary();
  EXPECT_FALSE(result.lines.at(0).times || result.total_ns);
}

TEST_F(OneKernel, LaunchesInFlightArePendingOrLostByTheStateOfTheProcess) {
  add_row(1, 5, {100});
  EXPECT_EQ(summary().counts.untimed[Reason::unfinished_at_exit], 4U);
  EXPECT_TRUE(run_.complete);

  update_.status = {.finished = false, .at_unix_ns = unix_now_ns()};
  EXPECT_EQ(summary().counts.pending, 4U);
  EXPECT_EQ(run_.state, State::running);

  update_.status.at_unix_ns -= 3'600'000'000'000;
  EXPECT_EQ(summary().counts.untimed[Reason::abrupt_end], 4U);
  EXPECT_EQ(run_.state, State::killed);
  EXPECT_FALSE(run_.complete);
}

TEST_F(OneKernel, TextFromARunCannotSteerTheTerminal) {
  update_.definitions.kernels[0].mangled = "k\x1b[2J\xff";
  update_.definitions.devices[0].name = "Card\x1b]0;x\xc2\x9b";
  update_.status.warnings = {"\r\x9b"};
  add_row(1, 1, {100});
  const Summary result = summary();
  const std::string table = render_table(run_, result, {.details = true}, {});
  EXPECT_EQ(table.find_first_of("\x1b\r\x9b\xff"), std::string::npos) << table;
  EXPECT_NE(table.find("k\\x1b[2J\\xff"), std::string::npos);
}

TEST(Units, KeepThreeDigits) {
  EXPECT_EQ(format_duration(999), "999 ns");
  EXPECT_EQ(format_duration(4100), "4.10 µs");
  EXPECT_EQ(format_duration(9999), "10.0 µs");
  EXPECT_EQ(format_duration(999'700), "1.00 ms");
  EXPECT_EQ(format_duration(1.2e12), "20.0 min");
  EXPECT_EQ(format_count(1234567), "1,234,567");
  EXPECT_EQ(format_share(1), "100%");
  EXPECT_EQ(format_share(0.0001), "<0.1%");
}

TEST(Cells, BytesHaveThreeDigitsAndCutsKeepCharactersWhole) {
  EXPECT_EQ(format_bytes(999), "999 B");
  EXPECT_EQ(format_bytes(16 << 20), "16.0 MiB");
  EXPECT_EQ(format_bytes(UINT64_MAX), "16.0 EiB");
  EXPECT_EQ(cut_to_width("abcdefghij", 7), "abcd…ij");
  EXPECT_EQ(cut_to_width("éééééééééé", 8), "éé…é");
}

TEST_F(OneKernel, AProcessElsewhereHasDiedOnceItIsSilentForLongerThanItsFlushIntervalExplains) {
  constexpr int64_t kSecondNs = 1'000'000'000;
  const auto state_after = [&](int64_t silent_s, int64_t flush_s) {
    update_.info->flush_ns = flush_s * kSecondNs;
    update_.status = {.at_unix_ns = unix_now_ns() - silent_s * kSecondNs};
    summary();
    return run_.processes.at(0).state;
  };
  EXPECT_EQ(state_after(5, 0), State::running);
  EXPECT_EQ(state_after(60, 0), State::killed);
  EXPECT_EQ(state_after(60, 50), State::running);
}

TEST_F(OneKernel, TheLastMinutesNeverReachIntoAWideBucketOfTheWarmUp) {
  constexpr uint64_t kNowS = 100'000;
  constexpr uint64_t kWarmUntilS = kNowS - 300;
  RowTotals& totals = add_row(1, 0, {});
  for (uint64_t second = kNowS - 1000; second < kNowS; ++second) {
    const uint64_t ns = second < kWarmUntilS ? 9000 : 1000;
    ++totals.launches;
    totals.times.add(ns);
    totals.activity.add({second, 1, 1, 1, ns, 1});
  }
  update_.status.at_unix_ns = kNowS * 1'000'000'000;
  summary();
  const gtime::Run cut = load_for_view({scratch_.path}, {.last_ns = 300'000'000'000});
  const ReportLine line = summarize(cut, {}).lines.at(0);
  EXPECT_EQ(line.times->mean_ns, 1000);
  EXPECT_EQ(static_cast<double>(line.counts.launches), cut.last->ns() / 1e9);
  EXPECT_GE(line.counts.launches, 225U);
}

}  // namespace
}  // namespace gtime
