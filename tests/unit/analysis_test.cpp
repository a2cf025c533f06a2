#include <gtest/gtest.h>

#include "analysis/load/view.hpp"
#include "analysis/summary/summary.hpp"
#include "os/host.hpp"
#include "record/folder/claim.hpp"
#include "record/folder/totals_writer.hpp"
#include "report/json.hpp"
#include "report/table.hpp"
#include "report/terminal.hpp"
#include "report/units.hpp"
#include "scratch_folder.hpp"

namespace gtime {
namespace {

testing::AssertionResult says(const std::string& text, std::string_view part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess() << text;
  return testing::AssertionFailure() << text;
}

// A run with one process on another host, and one kernel.
class OneKernel : public testing::Test {
 protected:
  RowTotals& add_row(uint32_t grid, uint64_t launches, std::initializer_list<uint64_t> times_ns) {
    update_.definitions.rows.push_back({grid, 1, 1, 0, {{grid, 1, 1}, {1, 1, 1}}});
    RowTotals& totals = update_.totals[grid];
    totals.launches = launches;
    for (const uint64_t ns : times_ns) totals.times.add(ns);
    return totals;
  }

  Summary summary(const View& view = {}) {
    claim_run_folder(scratch_.path, {.id = "id"}, false);
    TotalsWriter(scratch_.path / "p.gtime-totals").write(update_);
    run_ = load_run({scratch_.path});
    return summarize(run_, view);
  }

  std::string table(const View& view = {}) {
    const Summary result = summary(view);
    return render_table(run_, result, view, {.width = 200});
  }

  Json json(const View& view = {}) {
    const Summary result = summary(view);
    return report_json(run_, result, view);
  }

  ScratchFolder scratch_;
  TotalsWriter::Update update_{
      .info = ProcessInfo{.run_id = "id", .identity = {"far", "elsewhere"}},
      .definitions = {.devices = {{.id = 1, .name = "Card"}},
                      .kernels = {{1, WorkKind::kernel, "k"}}},
      .status = {.finished = true}};
  gtime::Run run_;
};

// The same with a graph that was replayed 100 times, and that holds the kernel twice.
class OneGraph : public OneKernel {
 protected:
  void add_graph(uint64_t replay_ns, std::initializer_list<uint64_t> kernel_times_ns) {
    update_.definitions.kernels.push_back({2, WorkKind::graph, "graph #1"});
    update_.definitions.rows.push_back({.id = 2, .kernel = 2, .device = 1});
    RowTotals& graph = update_.totals[2];
    for (graph.launches = 0; graph.launches < 100; ++graph.launches) graph.times.add(replay_ns);
    graph.besides_kernels.add(100'000);
    RowTotals& kernel = add_row(1, 200, kernel_times_ns);
    kernel.untimed[Reason::sampled_out] = 200 - kernel.times.count;
    for (uint64_t sample = 0; sample < kernel.times.count / 2; ++sample) {
      kernel.sample_means.merge(SampleMeans::of_growth(kernel.times.mean_ns(), 0, 100));
    }
    update_.definitions.rows.back().graph = 2;
  }
};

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

// Ten seconds with two of work, and no pause under 10 ms.
TEST_F(OneKernel, LongPausesAreWaitingOnTheHostOnlyIfTheyRecur) {
  RowTotals& totals = add_row(1, 200, {});
  while (totals.times.count < 200) totals.times.add(10'000'000);
  update_.status.overhead.active_ns = 2'000'000'000;
  update_.status.activities[1] = {.last_ns = 10'000'000'000, .busy_ns = 2'000'000'000};
  const auto is_host_bound = [&](uint64_t seconds_with_work) {
    totals.activity = {};
    for (uint64_t second = 0; second < seconds_with_work; ++second)
      totals.activity.add({.start_s = second, .sum_ns = 2'000'000'000 / seconds_with_work});
    return std::ranges::any_of(summary().findings, [](const Finding& finding) {
      return std::holds_alternative<HostBound>(finding.evidence);
    });
  };
  EXPECT_TRUE(is_host_bound(10));
  EXPECT_FALSE(is_host_bound(2));
}

TEST_F(OneKernel, FirstLaunchesAreAFindingOnlyIfLoadingOutlastsTheKernels) {
  RowTotals& totals = add_row(1, 2, {2'000'000, 2'000'000});
  totals.load_ns = 3'000'000;
  EXPECT_TRUE(summary().findings.empty());
  totals.load_ns = 5'000'000;
  EXPECT_TRUE(std::holds_alternative<FirstLaunches>(summary().findings.at(0).evidence));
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
  EXPECT_NE(render_table(run_, result, {}, {}).find("--max-overhead"), std::string::npos);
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
  const std::string table = render_table(run_, result, {}, {});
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

TEST_F(OneKernel, TheReadingsErrorAddsUpOverRowsAndGivesAFullyTimedRunAnInterval) {
  add_row(1, 2, {1000, 1000}).error_ns = 60;
  add_row(2, 2, {4000, 4000}).error_ns = 140;
  const Json report = json();
  EXPECT_EQ(report["total_ci95_ns"], 200);
  EXPECT_EQ(report["reading_error_ns"], 200);
  EXPECT_EQ(report["kernels"][0]["total_ci95_ns"], 200);
  EXPECT_TRUE(says(table(), "GPU time   10.0 µs ± 2.0% in 4 launches"));
  EXPECT_FALSE(says(table(), "95% ±"));
}

TEST_F(OneKernel, OnlyARowWithANoticeableErrorShowsItsInterval) {
  add_row(1, 2, {1000, 1000}).error_ns = 500;
  add_row(2, 2, {4000, 4000}).error_ns = 240;
  const std::string text = table({.by = {Dimension::shape}});
  EXPECT_TRUE(says(text, "2.00 µs  25.0%"));
  EXPECT_FALSE(says(text, " 3.0%") || says(text, "exact"));
}

TEST_F(OneKernel, TheReadingsErrorScalesToEstimatesAndJoinsTheirMarginInSquares) {
  RowTotals& totals = add_row(1, 100, {});
  for (int i = 0; i < 10; ++i) totals.times.add(900 + i % 2 * 200, 10);
  totals.untimed[Reason::sampled_out] = 90;
  const double sampling_ns = summary().total_ci95_ns.value_or(0);
  totals.error_ns = 10'000;
  const Summary result = summary();
  EXPECT_GT(sampling_ns, 1000);
  EXPECT_EQ(result.reading_error_ns, 10'000);
  EXPECT_EQ(result.total_ci95_ns, std::hypot(sampling_ns, 10'000));
}

TEST_F(OneKernel, BorrowedReadingsBringTheirErrorAndTheirConcurrency) {
  RowTotals& timed = add_row(1, 2, {1000, 1000});
  timed.error_ns = 200;
  timed.concurrent_ns = 1000;
  add_row(2, 8, {}).untimed[Reason::end_not_seen] = 8;
  add_row(3, 10, {}).untimed[Reason::sampled_out] = 10;
  update_.definitions.rows.back().shape = update_.definitions.rows.front().shape;
  const Summary result = summary();
  EXPECT_EQ(result.reading_error_ns, 20 * 100);
  EXPECT_EQ(result.concurrent_ns, 20 * 500);
  EXPECT_GE(result.total_ci95_ns, 20 * 100);
}

TEST_F(OneKernel, LaunchesBehindAHostWaitLeaveNoInterval) {
  RowTotals& totals = add_row(1, 3, {1000, 1000});
  totals.untimed[Reason::multi_device] = 1;
  totals.error_ns = 200;
  const Json report = json();
  EXPECT_TRUE(report["total_ci95_ns"].is_null());
  EXPECT_EQ(report["reading_error_ns"], 300);
}

TEST_F(OneKernel, RawReadingsHaveNoErrorAndAreAsConcurrent) {
  RowTotals& totals = add_row(1, 1, {1000});
  totals.raw_times.add(4000);
  totals.error_ns = 300;
  totals.concurrent_ns = 1000;
  const Summary result = summary({.raw = true});
  EXPECT_EQ(result.total_ci95_ns, 0);
  EXPECT_EQ(result.concurrent_ns, 4000);
}

TEST_F(OneGraph, TheErrorOfItsReplaysCountsOnlyWhereTheirTimeDoes) {
  add_graph(1'100'000, {500'000, 500'000, 500'000, 500'000});
  update_.totals[1].error_ns = 4 * uint64_t{500};
  update_.totals[2].error_ns = 7000;
  update_.totals[2].concurrent_ns = 110'000'000;
  const Json report = json();
  EXPECT_EQ(report["total_ci95_ns"], 200 * 500);
  EXPECT_EQ(report["concurrent_ns"], 0);
  EXPECT_EQ(report["graphs"][0]["total_ci95_ns"], 7000);
}

TEST_F(OneGraph, OnlyItsSelfTimeCountsAsConcurrent) {
  add_graph(3'100'000, {100'000, 900'000, 100'000, 900'000});
  update_.totals[2].concurrent_ns = 310'000'000;
  EXPECT_EQ(json()["concurrent_ns"], 200'000'000);
}

TEST_F(OneKernel, ARowThatRanBesideAnotherStreamIsMarked) {
  add_row(1, 1, {6000}).concurrent_ns = 100;
  EXPECT_FALSE(says(table(), "&"));
  add_row(2, 1, {4000}).concurrent_ns = 3400;
  const std::string text = table({.by = {Dimension::shape}});
  EXPECT_EQ(std::ranges::count(text, '&'), 2) << text;
  EXPECT_TRUE(says(text, "a wait for multiprocessors: 35.0% of the GPU time"));
  EXPECT_EQ(json()["kernels"][0]["concurrent_ns"], 3500);
}

TEST_F(OneKernel, TheMethodsAreNamedWithTheirShares) {
  RowTotals& totals = add_row(1, 4, {10, 10, 10, 10});
  EXPECT_FALSE(says(table(), "Method"));
  totals.methods = {1, 0, 3};
  EXPECT_TRUE(says(table(), "Method     75.0% stamp kernels, 25.0% event pairs\n"));
  const Json report = json();
  EXPECT_EQ(report["methods"].dump(), R"({"event_pair":1,"stamps":3})");
  EXPECT_EQ(report["kernels"][0]["methods"], report["methods"]);
}

TEST_F(OneKernel, TheReportSaysWhetherTheMarkersCostWasMeasuredOrAssumed) {
  add_row(1, 1, {5000});
  update_.definitions.devices[0].vendor = kCudaVendor;
  Calibration& calibration = update_.status.calibrations[1];
  calibration = {.samples = 9, .resolution_ns = 1000, .no_stamps = "under MPS\x1b"};
  EXPECT_TRUE(says(table(), "assumed from ratios seen on H100 and H200; resolution 1.00 µs"));
  EXPECT_TRUE(says(table(), "no stamp kernels: under MPS\\x1b"));
  EXPECT_EQ(json()["devices"][0]["corrections_fitted"], true);

  calibration = {.samples = 9, .resolution_ns = 1000, .is_measured = true, .stamp_ns = 700};
  EXPECT_TRUE(says(table(), "measured on this card"));
  EXPECT_FALSE(says(table(), "no stamp kernels"));
  const Json device = json()["devices"][0];
  EXPECT_EQ(device["corrections_fitted"], false);
  EXPECT_EQ(device["calibration"]["stamp_ns"], 700);

  update_.definitions.devices.push_back({.id = 2, .vendor = kCudaVendor, .uuid = "other"});
  update_.status.calibrations[2] = {.samples = 9};
  EXPECT_TRUE(says(table(), "measured on 1 of 2 cards"));
}

TEST_F(OneKernel, AProgrammaticLaunchIsExplainedForItsVendor) {
  add_row(1, 1, {5000}).programmatic = 1;
  EXPECT_TRUE(says(table(), "reads from the end of the kernel before it"));
  update_.definitions.devices[0].vendor = kHipVendor;
  EXPECT_TRUE(says(table(), "^ HIP's any-order launch"));
  EXPECT_FALSE(says(table(), "keeps its overlap"));
}

TEST_F(OneKernel, TheLastSecondsHaveTheirShareOfTheErrorAndTheMethods) {
  constexpr uint64_t kNowS = 100'000;
  RowTotals& totals = add_row(1, 6, {1000, 1000, 1000, 1000, 1000, 1000});
  totals.activity.add({kNowS - 100, 1, 3, 3, 3000, 3});
  totals.activity.add({kNowS - 1, 1, 3, 3, 3000, 3});
  totals.methods = {3, 3};
  totals.error_ns = 600;
  totals.concurrent_ns = 3000;
  // This one was timed only before the period.
  RowTotals& rare = add_row(2, 5, {1000});
  rare.untimed[Reason::sampled_out] = 4;
  rare.activity.add({kNowS - 100, 1, 1, 1, 1000, 1});
  rare.activity.add({kNowS - 1, 1, 4});
  rare.error_ns = 10;
  update_.status.at_unix_ns = kNowS * 1'000'000'000;
  summary();
  const gtime::Run cut = load_for_view({scratch_.path}, {.last_ns = 2'000'000'000});
  const Summary result = summarize(cut, {});
  EXPECT_EQ(result.reading_error_ns, 3 * 100 + 4 * 10);
  EXPECT_DOUBLE_EQ(result.concurrent_ns, 1500);
  EXPECT_EQ(result.counts.methods[0] + result.counts.methods[1], 3U);
}

}  // namespace
}  // namespace gtime
