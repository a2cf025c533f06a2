#pragma once

// Small runs for the tests of summaries and reports.

#include <gtest/gtest.h>

#include "analysis/load/view.hpp"
#include "analysis/summary/summary.hpp"
#include "record/folder/claim.hpp"
#include "record/folder/totals_writer.hpp"
#include "report/json.hpp"
#include "report/table.hpp"
#include "scratch_folder.hpp"

namespace gtime {

inline testing::AssertionResult says(const std::string& text, std::string_view part) {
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

  std::string table(View view = {}) {
    view.details = true;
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

}  // namespace gtime
