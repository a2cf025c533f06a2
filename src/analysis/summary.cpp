#include "analysis/summary.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "analysis/warnings.hpp"

namespace gtime {
namespace {

// That of the process which lost the most time: ranks wait for the slowest.
std::optional<Slowdown> slowdown_of(const Run& run) {
  std::optional<Slowdown> worst;
  bool leaves_out_overlap = false;
  for (const Process& process : run.processes) {
    const Overhead& overhead = process.record.status.overhead;
    leaves_out_overlap = leaves_out_overlap || overhead.leaves_out_overlap;
    if (overhead.active_ns == 0 || (worst && overhead.cost_ns <= worst->overhead.cost_ns)) continue;
    // The cost is an estimate, and can come out above the time that holds it.
    constexpr double kMostOfActiveTime = 0.8;
    const double share = std::min(kMostOfActiveTime, static_cast<double>(overhead.cost_ns) /
                                                         static_cast<double>(overhead.active_ns));
    worst = {share / (1 - share), overhead};
  }
  if (worst) worst->overhead.leaves_out_overlap = leaves_out_overlap;
  return worst;
}

template <class IsWanted>
std::vector<Part> those_of(const std::vector<Part>& parts, const IsWanted& is_wanted) {
  std::vector<Part> wanted;
  std::ranges::copy_if(parts, std::back_inserter(wanted), is_wanted);
  return wanted;
}

void add_lines(std::vector<Line>& kept, std::vector<Line>& filtered, const std::vector<Part>& parts,
               const Basis& basis, const View& view) {
  kept = lines_of(those_of(parts, std::not_fn(&Part::is_filtered_out)), basis, view.by);
  filtered = lines_of(those_of(parts, &Part::is_filtered_out), basis, {});
  sort_lines(kept, view.sort);
  sort_lines(filtered, SortKey::launches);
}

void add_kernels(Summary& summary, const std::vector<Part>& parts, const Basis& basis,
                 const View& view) {
  add_lines(summary.lines, summary.filtered, parts, basis, view);
  std::set<Dimension> by = view.by;
  by.erase(Dimension::range);
  by.erase(Dimension::site);
  summary.graphs = lines_of(those_of(parts, &Part::is_graph), basis, by, GraphTotal::whole);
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

void add_transfers(Summary& summary, const std::vector<Part>& parts, const Basis& basis,
                   const View& view) {
  add_lines(summary.transfers, summary.filtered_transfers, parts, basis, view);
  Subtotal all;
  for (const Part& part : parts) all.add(part, basis);
  summary.all_transfers = all.line();
}

}  // namespace

Summary summarize(const Run& run, const View& view) {
  std::vector<Part> parts = parts_of(run, view.raw);
  Branching branching = branch_out(parts, view.by);
  const Basis basis(parts);
  add_up_branches(branching.branches, parts, basis);
  Summary summary{.branches = std::move(branching.branches),
                  .device_uses = device_uses(run, parts, basis),
                  .slowdown = slowdown_of(run)};
  add_kernels(summary, those_of(parts, std::not_fn(&Part::is_transfer)), basis, view);
  add_transfers(summary, those_of(parts, &Part::is_transfer), basis, view);
  // Raw readings would make short kernels seem to keep the GPU busy.
  if (!view.raw) summary.findings = findings_of(summary, parts, basis);
  add_warnings(summary, run, view);
  std::ranges::move(branching.warnings, std::back_inserter(summary.warnings));
  return summary;
}

std::vector<Gpu> gpus_of(const Run& run) {
  std::map<std::pair<std::string_view, std::string_view>, Gpu> distinct;
  for (const Process& process : run.processes) {
    const std::string& host = process.facts.identity.host;
    for (const auto& [id, device] : process.record.devices) {
      Gpu& gpu = distinct.try_emplace({host, device.uuid}, Gpu{host, &device}).first->second;
      const Calibration* calibration = calibration_of(process, &device);
      if (gpu.calibration == nullptr ||
          (calibration != nullptr && calibration->samples > gpu.calibration->samples)) {
        gpu.calibration = calibration;
      }
    }
  }
  std::vector<Gpu> gpus;
  gpus.reserve(distinct.size());
  for (const auto& [key, gpu] : distinct) gpus.push_back(gpu);
  std::ranges::stable_sort(gpus, {},
                           [](const Gpu& gpu) { return std::tie(gpu.host, gpu.device->ordinal); });
  return gpus;
}

bool is_simulated(const Run& run) {
  return std::ranges::any_of(gpus_of(run), [](const Gpu& gpu) { return gpu.device->simulated; });
}

}  // namespace gtime
