#include "analysis/summary/summary.hpp"

#include <algorithm>
#include <functional>
#include <future>

namespace gtime {
namespace {

// That of the process which lost the most time: ranks wait for the slowest.
std::optional<Slowdown> worst_slowdown(const Run& run) {
  std::optional<Slowdown> worst;
  for (const Process& process : run.processes) {
    const Overhead& overhead = process.record.status.overhead;
    if (overhead.active_ns > 0 && (!worst || overhead.cost_ns > worst->overhead.cost_ns))
      worst = slowdown_of(overhead);
  }
  return worst;
}

// Puts the kernels first and then the copies, which it returns. In both, those that are filtered
// out come last. Rows are large and can be a million, so they are moved in place, and keep their
// order.
RunRows put_in_sections(std::vector<RunRow>& rows) {
  std::vector<RunRow> later;
  std::erase_if(rows, [&](const RunRow& row) {
    if (row.is_transfer() || row.is_filtered_out()) later.push_back(row);
    return row.is_transfer() || row.is_filtered_out();
  });
  std::ranges::stable_sort(later, {}, [](const RunRow& row) {
    return std::pair(row.is_transfer(), row.is_filtered_out());
  });
  rows.insert(rows.end(), later.begin(), later.end());
  return {std::ranges::partition_point(rows, std::not_fn(&RunRow::is_transfer)), rows.end()};
}

void add_lines(std::vector<ReportLine>& kept, std::vector<ReportLine>& filtered, RunRows rows,
               const Estimator& estimator, const View& view) {
  const auto first_filtered =
      std::ranges::partition_point(rows, std::not_fn(&RunRow::is_filtered_out));
  kept = lines_of({rows.begin(), first_filtered}, estimator, view.by);
  filtered = lines_of({first_filtered, rows.end()}, estimator, {});
  sort_lines(kept, view.sort);
  sort_lines(filtered, SortKey::launches);
}

void add_kernels(Summary& summary, RunRows rows, const Estimator& estimator, const View& view) {
  add_lines(summary.lines, summary.filtered, rows, estimator, view);
  std::set<Dimension> by = view.by;
  by.erase(Dimension::range);
  for (const Dimension dimension : kStackDimensions) by.erase(dimension);
  std::vector<RunRow> graphs;
  std::ranges::copy_if(rows, std::back_inserter(graphs), &RunRow::is_graph);
  summary.graphs = lines_of(graphs, estimator, by, GraphTotal::whole);
  sort_lines(summary.graphs, view.sort);

  for (const ReportLine& line : summary.lines) {
    summary.kernel_launches += line.summed_launches();
    summary.work.merge(line.work);
  }
  SelfTimeTotal once;
  for (const RunRow& row : rows) {
    summary.counts.merge(counts_of(row));
    summary.latency.add(*row.totals);
    once.add(row, estimator);
  }
  summary.lower_bound = once.total.is_lower_bound() || estimator.graphs.leaves_time_out();
  if (once.total.launches() == 0) return;
  const TimeTotal::Value value = once.value();
  summary.total_ns = value.total_ns;
  if (!summary.lower_bound) summary.total_ci95_ns = value.ci95_ns();
  summary.reading_error_ns = value.reading_error_ns;
  summary.concurrent_ns = value.concurrent_ns;
}

void add_transfers(Summary& summary, RunRows rows, const Estimator& estimator, const View& view) {
  add_lines(summary.transfers, summary.filtered_transfers, rows, estimator, view);
  Subtotal all;
  for (const RunRow& row : rows) all.add(row, estimator);
  summary.all_transfers = all.line();
}

}  // namespace

std::optional<Slowdown> slowdown_of(const Overhead& overhead) {
  if (overhead.active_ns == 0) return std::nullopt;
  // The cost is an estimate, so as it nears the time that holds it, what is left means nothing.
  constexpr double kMaxOfActiveTime = 0.8;
  const double estimate =
      static_cast<double>(overhead.cost_ns) / static_cast<double>(overhead.active_ns);
  const double share = std::min(kMaxOfActiveTime, estimate);
  return Slowdown{share / (1 - share), overhead, estimate > share};
}

std::vector<OriginNode> summarize_origins(const Run& run, const std::set<Dimension>& by) {
  std::vector<RunRow> rows = rows_of(run, false, by);
  std::vector<OriginNode> origins = build_origin_tree(run, rows, by).origins;
  add_up_origins(origins, rows, Estimator(rows));
  return origins;
}

Summary summarize(const Run& run, const View& view) {
  std::vector<RunRow> rows = rows_of(run, view.raw, view.by);
  OriginTree tree = build_origin_tree(run, rows, view.by);
  const Estimator estimator(rows);
  const RunRows transfers = put_in_sections(rows);
  const RunRows kernels = RunRows(rows).first(rows.size() - transfers.size());
  add_up_origins(tree.origins, rows, estimator);
  Summary summary{.origins = std::move(tree.origins), .slowdown = worst_slowdown(run)};
  // Each pass over a large job's rows waits mostly for memory, so two run in parallel.
  std::future<void> by_place = std::async(std::launch::async | std::launch::deferred, [&] {
    summary.utilizations = utilizations(run, rows, estimator);
    summary.ranks = compare_ranks(run, kernels, estimator);
  });
  add_kernels(summary, kernels, estimator, view);
  add_transfers(summary, transfers, estimator, view);
  by_place.get();
  summary.findings = findings_of(run);
  add_warnings(summary, run, view);
  std::ranges::move(tree.warnings, std::back_inserter(summary.warnings));
  return summary;
}

}  // namespace gtime
