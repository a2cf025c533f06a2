#include "analysis/summary/summary.hpp"

#include <algorithm>
#include <functional>
#include <future>

namespace gtime {
namespace {

// That of the process which lost the most time: ranks wait for the slowest.
std::optional<Slowdown> worst_slowdown(const Run& run) {
  std::optional<Slowdown> worst;
  bool leaves_out_overlap = false;
  for (const Process& process : run.processes) {
    const Overhead& overhead = process.record.status.overhead;
    leaves_out_overlap = leaves_out_overlap || overhead.leaves_out_overlap;
    if (overhead.active_ns > 0 && (!worst || overhead.cost_ns > worst->overhead.cost_ns))
      worst = slowdown_of(overhead);
  }
  if (worst) worst->overhead.leaves_out_overlap = leaves_out_overlap;
  return worst;
}

// Kernels and then copies, which it returns, each with those that are filtered out last. Parts are
// large and can be a million, so they are moved in place, and keep their order.
Parts put_in_sections(std::vector<Part>& parts) {
  std::vector<Part> later;
  std::erase_if(parts, [&](const Part& part) {
    if (part.is_transfer() || part.is_filtered_out()) later.push_back(part);
    return part.is_transfer() || part.is_filtered_out();
  });
  std::ranges::stable_sort(later, {}, [](const Part& part) {
    return std::pair(part.is_transfer(), part.is_filtered_out());
  });
  parts.insert(parts.end(), later.begin(), later.end());
  return {std::ranges::partition_point(parts, std::not_fn(&Part::is_transfer)), parts.end()};
}

void add_lines(std::vector<Line>& kept, std::vector<Line>& filtered, Parts parts,
               const Basis& basis, const View& view) {
  const auto first_filtered =
      std::ranges::partition_point(parts, std::not_fn(&Part::is_filtered_out));
  kept = lines_of({parts.begin(), first_filtered}, basis, view.by);
  filtered = lines_of({first_filtered, parts.end()}, basis, {});
  sort_lines(kept, view.sort);
  sort_lines(filtered, SortKey::launches);
}

void add_kernels(Summary& summary, Parts parts, const Basis& basis, const View& view) {
  add_lines(summary.lines, summary.filtered, parts, basis, view);
  std::set<Dimension> by = view.by;
  by.erase(Dimension::range);
  by.erase(Dimension::site);
  std::vector<Part> graphs;
  std::ranges::copy_if(parts, std::back_inserter(graphs), &Part::is_graph);
  summary.graphs = lines_of(graphs, basis, by, GraphTotal::whole);
  sort_lines(summary.graphs, view.sort);

  CountedOnce once;
  for (const Part& part : parts) {
    summary.counts.merge(counts_of(part));
    summary.launching.add(*part.totals);
    once.add(part, basis);
  }
  summary.lower_bound = once.total.is_lower_bound() || basis.shares.leaves_time_out();
  if (once.total.launches() == 0) return;
  const TimeTotal::Value value = once.value();
  summary.total_ns = value.total_ns;
  if (!summary.lower_bound) summary.total_ci95_ns = value.ci95_ns;
}

void add_transfers(Summary& summary, Parts parts, const Basis& basis, const View& view) {
  add_lines(summary.transfers, summary.filtered_transfers, parts, basis, view);
  Subtotal all;
  for (const Part& part : parts) all.add(part, basis);
  summary.all_transfers = all.line();
}

}  // namespace

std::optional<Slowdown> slowdown_of(const Overhead& overhead) {
  if (overhead.active_ns == 0) return std::nullopt;
  // The cost is an estimate, and can come out above the time that holds it.
  constexpr double kMaxOfActiveTime = 0.8;
  const double share = std::min(kMaxOfActiveTime, static_cast<double>(overhead.cost_ns) /
                                                      static_cast<double>(overhead.active_ns));
  return Slowdown{share / (1 - share), overhead};
}

Summary summarize(const Run& run, const View& view) {
  std::vector<Part> parts = parts_of(run, view.raw);
  Branching branching = branch_out(parts, view.by);
  const Basis basis(parts);
  const Parts transfers = put_in_sections(parts);
  const Parts kernels = Parts(parts).first(parts.size() - transfers.size());
  add_up_branches(branching.branches, parts, basis);
  Summary summary{.branches = std::move(branching.branches), .slowdown = worst_slowdown(run)};
  // Each pass over a large job's parts waits mostly for memory, so two go side by side.
  std::future<void> by_place = std::async(std::launch::async | std::launch::deferred, [&] {
    summary.device_uses = device_uses(run, parts, basis);
    summary.ranks = compare_ranks(run, kernels, basis);
  });
  add_kernels(summary, kernels, basis, view);
  add_transfers(summary, transfers, basis, view);
  by_place.get();
  // Raw readings would make short kernels seem to keep the GPU busy.
  if (!view.raw) summary.findings = findings_of(summary, parts, basis);
  add_warnings(summary, run, view);
  std::ranges::move(branching.warnings, std::back_inserter(summary.warnings));
  return summary;
}

}  // namespace gtime
