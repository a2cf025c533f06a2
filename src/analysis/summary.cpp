#include "analysis/summary.hpp"

#include <algorithm>
#include <map>

#include "analysis/graph_shares.hpp"
#include "analysis/warnings.hpp"
#include "names/demangle.hpp"
#include "names/signature.hpp"
#include "record/whole_reason.hpp"

namespace gtime {
namespace {

// What the times of parts follow from.
struct Basis {
  explicit Basis(const std::vector<Part>& parts) : pools(parts), shares(parts, pools) {}

  void add_to(TimeTotal& total, const Part& part) const {
    pools.add_to(total, part);
    if (part.is_within_graph() && shares.has_unlike_samples(part)) total.drop_interval();
  }

  Pools pools;
  GraphShares shares;
};

// The time of some parts, less what graphs among them have in their kernels' rows.
struct CountedOnce {
  TimeTotal total;
  double in_kernels_ns = 0;

  void add(const Part& part, const Basis& basis) {
    const double share = part.is_graph() ? basis.shares.own_share(part) : 1;
    if (share == 0) return;
    basis.add_to(total, part);
    if (share == 1) return;
    TimeTotal whole;
    basis.pools.add_to(whole, part);
    in_kernels_ns += (1 - share) * whole.value().total_ns;
  }
  TimeTotal::Value value() const {
    TimeTotal::Value value = total.value();
    value.total_ns -= in_kernels_ns;
    return value;
  }
};

struct Group {
  Line line;
  Distribution times;
  TimeTotal total;
  CountedOnce own;
  int64_t resolution_ns = 0;
};

const Calibration* calibration_of(const Process& process, const Device* device) {
  return device != nullptr ? find_by_id(process.record.status.calibrations, device->id) : nullptr;
}

Counts counts_of(const Part& part) {
  const RowTotals& totals = *part.totals;
  return {totals.launches, totals.times.count, totals.launches - totals.settled(), part.untimed};
}

bool is_filtered_out(const RowTotals& totals) {
  return totals.untimed[Reason::name_filter] + totals.untimed[Reason::device_filter] > 0;
}

// The part's line with nothing counted yet: only what the view tells lines apart by.
Line identity_of(const Part& part, const std::set<Dimension>& by) {
  Line line;
  line.kind = part.kernel.first;
  line.mangled = part.kernel.second;
  if (by.contains(Dimension::shape) && part.shape != Shape()) line.shape = part.shape;
  if (by.contains(Dimension::stream)) line.stream = part.stream;
  if (by.contains(Dimension::device)) line.gpu = {part.process->facts.identity.host, part.device};
  if (by.contains(Dimension::graph) && part.graph != nullptr) line.graph = part.graph->mangled;
  // A stream's number means something within its process only.
  if (by.contains(Dimension::process) || by.contains(Dimension::stream))
    line.process = part.process;
  return line;
}

using GroupKey = std::tuple<KernelKey, std::optional<Shape>, const Process*, uint32_t,
                            std::string_view, std::string_view, std::string_view>;

GroupKey key_of(const Part& part, const Line& line) {
  const Device* device = line.gpu.device;
  return {part.kernel,   line.shape,
          line.process,  line.stream != nullptr ? line.stream->id : 0,
          line.gpu.host, device != nullptr ? std::string_view(device->uuid) : "",
          line.graph};
}

void add_replays(Replays& replays, const Part& part, const GraphShares& shares) {
  replays.instrumented += part.totals->instrumented;
  replays.kernel_launches +=
      shares.kernels_per_replay(part) * static_cast<double>(part.totals->launches);
  replays.has_own_time = replays.has_own_time || shares.own_share(part) > 0;
  replays.has_unlike_samples = replays.has_unlike_samples || shares.has_unlike_samples(part);
  const std::string& recorded = part.totals->whole_reason;
  const bool is_uncounted = !recorded.empty() && shares.kernels_per_replay(part) == 0;
  if (!shares.has_unknown_kernels(part) && !is_uncounted) return;
  if (!recorded.empty() || replays.whole_reason.empty()) {
    replays.whole_reason = recorded.empty() ? key_of(WholeReason::few_replays) : recorded;
  }
}

void add_part(Group& group, const Part& part, const Basis& basis) {
  group.line.counts.merge(counts_of(part));
  group.line.launching.add(*part.totals);
  group.times.merge(*part.times);
  basis.add_to(group.total, part);
  if (part.is_graph()) {
    group.own.add(part, basis);
    add_replays(group.line.replays, part, basis.shares);
  }
  if (const Calibration* calibration = calibration_of(*part.process, part.device)) {
    group.resolution_ns = std::max(group.resolution_ns, calibration->resolution_ns);
  }
}

std::optional<Times> times_of(const Group& group) {
  if (group.total.launches() == 0) return std::nullopt;
  const TimeTotal::Value total = group.total.value();
  Times times;
  times.total_ns = total.total_ns;
  times.estimated = group.total.is_estimated();
  times.mean_ns = total.total_ns / static_cast<double>(group.total.launches());
  if (group.times.count > 0) {
    times.total_ci95_ns = total.ci95_ns;
    times.median_ns = group.times.quantile_ns(0.5);
    times.p99_ns = group.times.quantile_ns(0.99);
    times.min_ns = group.times.min_ns;
    times.max_ns = group.times.max_ns;
    times.below_resolution = times.median_ns < static_cast<double>(group.resolution_ns);
  }
  return times;
}

// A graph's other figures stay those of whole replays.
void keep_own_total(Times& times, const CountedOnce& own) {
  const TimeTotal::Value total = own.value();
  times.total_ns = total.total_ns;
  times.estimated = own.total.is_estimated() || own.in_kernels_ns > 0;
  // What a kernel's estimate leaves is uncertain by more than the graph's own interval.
  times.total_ci95_ns = own.in_kernels_ns > 0 ? std::nullopt : total.ci95_ns;
}

enum class GraphTotal { own, whole };

std::vector<Line> lines_of(const std::vector<Part>& parts, const Basis& basis,
                           const std::set<Dimension>& by,
                           GraphTotal graph_total = GraphTotal::own) {
  std::map<GroupKey, Group> groups;
  for (const Part& part : parts) {
    Line identity = identity_of(part, by);
    const auto [entry, is_new] = groups.try_emplace(key_of(part, identity));
    Group& group = entry->second;
    if (is_new) group.line = std::move(identity);
    add_part(group, part, basis);
  }
  std::vector<Line> lines;
  for (auto& [key, group] : groups) {
    const bool same_kernel = !lines.empty() && lines.back().mangled == group.line.mangled;
    group.line.name = same_kernel ? lines.back().name : demangle(group.line.mangled);
    group.line.times = times_of(group);
    if (graph_total == GraphTotal::own && group.line.kind == WorkKind::graph &&
        group.times.count > 0) {
      keep_own_total(*group.line.times, group.own);
    }
    lines.push_back(std::move(group.line));
  }
  return lines;
}

// Unknown times are empty, and so sort last.
std::optional<double> sort_value(const Line& line, SortKey key) {
  if (key == SortKey::launches) return static_cast<double>(line.counts.launches);
  if (!line.times) return std::nullopt;
  switch (key) {
    case SortKey::mean:
      return line.times->mean_ns;
    case SortKey::median:
      return line.times->median_ns;
    case SortKey::p99:
      return line.times->p99_ns;
    case SortKey::min:
      return line.times->min_ns;
    case SortKey::max:
      return line.times->max_ns;
    default:
      return line.times->total_ns;
  }
}

void sort_lines(std::vector<Line>& lines, SortKey key) {
  if (key == SortKey::name) {
    std::ranges::stable_sort(lines, {},
                             [](const Line& line) { return without_return_type(line.name); });
  } else {
    std::ranges::stable_sort(lines, std::greater(),
                             [&](const Line& line) { return sort_value(line, key); });
  }
}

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

}  // namespace

void Launching::add(const RowTotals& totals) {
  calls.merge(totals.calls);
  delays.merge(totals.delays);
  load_ns += totals.load_ns;
  programmatic += totals.programmatic;
}

void Counts::merge(const Counts& other) {
  launches += other.launches;
  timed += other.timed;
  pending += other.pending;
  untimed.merge(other.untimed);
}

Summary summarize(const Run& run, const View& view) {
  Summary summary;
  std::vector<Part> kept;
  std::vector<Part> filtered;
  const std::vector<Part> parts = parts_of(run, view.raw);
  std::vector<Part> graphs;
  const Basis basis(parts);
  CountedOnce once;
  for (const Part& part : parts) {
    summary.counts.merge(counts_of(part));
    summary.launching.add(*part.totals);
    once.add(part, basis);
    if (part.is_graph()) graphs.push_back(part);
    (is_filtered_out(*part.totals) ? filtered : kept).push_back(part);
  }
  summary.lines = lines_of(kept, basis, view.by);
  summary.filtered = lines_of(filtered, basis, {});
  summary.graphs = lines_of(graphs, basis, view.by, GraphTotal::whole);
  sort_lines(summary.graphs, view.sort);
  sort_lines(summary.lines, view.sort);
  sort_lines(summary.filtered, SortKey::launches);
  summary.lower_bound = once.total.is_lower_bound() || basis.shares.leaves_time_out();
  if (once.total.launches() > 0) {
    const TimeTotal::Value value = once.value();
    summary.total_ns = value.total_ns;
    if (!summary.lower_bound) summary.total_ci95_ns = value.ci95_ns;
  }
  summary.slowdown = slowdown_of(run);
  add_warnings(summary, run);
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

}  // namespace gtime
