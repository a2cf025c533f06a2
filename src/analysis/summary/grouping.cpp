#include "analysis/summary/grouping.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "names/demangle.hpp"
#include "record/schema/whole_reason.hpp"

namespace gtime {
namespace {

struct Group {
  ReportLine line;
  Distribution times;
  TimeTotal total;
  SelfTimeTotal self;
  int64_t resolution_ns = 0;
  bool lacks_spread = false;
};

// The row's line with nothing counted yet: only what the view tells lines apart by.
ReportLine identity_of(const RunRow& row, const std::set<Dimension>& by) {
  ReportLine line;
  line.kind = row.kernel.first;
  if (by.contains(Dimension::shape) && row.shape != Shape()) line.shape = row.shape;
  if (by.contains(Dimension::variant)) line.variant = row.variant;
  if (by.contains(Dimension::stream)) line.stream = row.stream;
  if (by.contains(Dimension::device)) line.gpu = {row.process->info.identity.host, row.device};
  if (by.contains(Dimension::graph) && row.graph != nullptr) line.graph = row.graph->mangled.text();
  if (has_origins(by)) line.origin = row.origin;
  if (by.contains(Dimension::rank)) line.rank = row.process->info.rank;
  if (row.is_transfer()) line.transfer = row.definition;
  // A stream's number means something within its process only.
  if (by.contains(Dimension::process) || by.contains(Dimension::stream)) line.process = row.process;
  return line;
}

using GroupKey =
    std::tuple<uint32_t, int32_t, uint32_t, std::optional<Shape>, const Process*, uint32_t,
               std::string_view, std::string_view, std::string_view, std::optional<size_t>>;

GroupKey key_of(const RunRow& row, const ReportLine& line) {
  const Device* device = line.gpu.device;
  return {row.kernel_number, line.rank,
          line.variant,      line.shape,
          line.process,      line.stream != nullptr ? line.stream->id : 0,
          line.gpu.host,     device != nullptr ? std::string_view(device->uuid) : "",
          line.graph,        line.origin};
}

void add_replays(ReplayStats& replays, const RunRow& row, const GraphTimes& graph) {
  const double kernels_per_replay = graph.kernels_per_replay();
  if (graph.counts_replays()) replays.as_launches += row.unfiltered_launches();
  replays.instrumented += row.totals->instrumented;
  replays.kernel_launches += kernels_per_replay * static_cast<double>(row.totals->launches);
  // The time between kernels is known only if all of them have times, and there are no branches.
  if (!graph.has_unknown() && graph.filtered_launches == 0 && !graph.is_cut_short &&
      graph.besides_kernels.weight > 0) {
    const auto included = static_cast<double>(row.totals->launches - row.untimed().excluded());
    replays.besides_kernels_ns += graph.besides_kernels.mean_ns() * included;
  }
  replays.has_uncounted = replays.has_uncounted || graph.has_uncounted;
  replays.has_self_time = replays.has_self_time || graph.self_share > 0;
  replays.has_unlike_samples = replays.has_unlike_samples || graph.has_unlike_samples();
  replays.has_changed_before_sample =
      replays.has_changed_before_sample || graph.has_changed_before_sample();
  const std::string& recorded = row.totals->whole_reason;
  const bool is_uncounted = !recorded.empty() && kernels_per_replay == 0;
  if (!graph.has_unknown() && !is_uncounted) return;
  replays.had_few_replays = replays.had_few_replays || graph.had_few_replays();
  if (!recorded.empty()) {
    replays.whole_reason = recorded;
  } else if (replays.whole_reason.empty() && graph.had_few_replays()) {
    replays.whole_reason = key_of(WholeReason::few_replays);
  }
}

// Copies that are still on the GPU have their bytes counted, and no time.
double bytes_with_a_time(const RunRow& row, const Estimator& estimator) {
  if (!row.is_transfer() || !estimator.pools.has_readings_for(row)) return 0;
  return row.mean_bytes() * static_cast<double>(row.times->count + row.untimed().estimated());
}

void add_per_step(ReportLine& line, const RunRow& row, double share) {
  if (row.steps == nullptr || row.is_filtered_out()) return;
  const RowTime time = row.steps->time_of(row.id);
  const auto steps = static_cast<double>(row.steps->steps.size()) / row.share;
  const RowTime before = line.per_step.value_or(RowTime());
  line.per_step = {before.launches + time.launches / steps, before.ns + share * time.ns / steps};
}

void add_row(Group& group, const RunRow& row, const Estimator& estimator) {
  group.line.counts.merge(counts_of(row));
  group.line.latency.add(*row.totals);
  group.line.bytes += row.totals->bytes;
  group.line.work.merge(work_of(row, estimator));
  group.line.bytes_in_total += bytes_with_a_time(row, estimator);
  add_resources(group.line.resources, row);
  group.times.merge(*row.times);
  group.lacks_spread |= row.times->count > 0 && row.times->histogram.bins.empty();
  estimator.add_to(group.total, row);
  if (row.is_graph()) {
    group.self.add(row, estimator);
    add_replays(group.line.replays, row, estimator.graphs.of(row));
  }
  if (const Calibration* calibration = calibration_of(*row.process, row.device)) {
    group.resolution_ns = std::max(group.resolution_ns, calibration->resolution_ns);
  }
}

std::optional<Times> times_of(const Group& group) {
  if (group.total.launches() == 0) return std::nullopt;
  const TimeTotal::Value total = group.total.value();
  Times times;
  times.total_ns = total.total_ns;
  times.estimated = group.total.is_estimated();
  times.is_lower_bound = group.total.is_lower_bound() || group.line.counts.is_lower_bound;
  times.mean_ns = total.total_ns / static_cast<double>(group.total.launches());
  if (group.times.count > 0 && !times.is_lower_bound) times.total_ci95_ns = total.ci95_ns();
  times.reading_error_ns = total.reading_error_ns;
  times.concurrent_ns = total.concurrent_ns;
  if (group.times.count > 0 && !group.lacks_spread) {
    times.median_ns = group.times.quantile_ns(0.5);
    times.p99_ns = group.times.quantile_ns(0.99);
    times.min_ns = group.times.min_ns;
    times.max_ns = group.times.max_ns;
    times.stddev_ns = std::sqrt(group.times.variance());
    times.below_resolution = times.median_ns < static_cast<double>(group.resolution_ns);
  }
  return times;
}

// A graph's other figures stay those of whole replays.
void keep_self_total(Times& times, const SelfTimeTotal& self) {
  const TimeTotal::Value total = self.value();
  times.total_ns = total.total_ns;
  times.estimated = self.total.is_estimated() || self.in_kernels_ns > 0;
  // What a kernel's estimate leaves is uncertain by more than the graph's own interval.
  times.total_ci95_ns =
      self.in_kernels_ns > 0 || times.is_lower_bound ? std::nullopt : total.ci95_ns();
  times.reading_error_ns = total.reading_error_ns;
  times.concurrent_ns = total.concurrent_ns;
}

// Unknown times are empty, and so sort last.
std::optional<double> sort_value(const ReportLine& line, SortKey key) {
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

// Stable. Lines are large, so each is moved only once.
template <class Compare, class ValueOf>
void sort_by(std::vector<ReportLine>& lines, Compare compare, const ValueOf& value_of) {
  using Entry = std::pair<decltype(value_of(lines.front())), ReportLine*>;
  std::vector<Entry> order;
  order.reserve(lines.size());
  for (ReportLine& line : lines) order.emplace_back(value_of(line), &line);
  std::ranges::stable_sort(order, compare, &Entry::first);
  std::vector<ReportLine> sorted;
  sorted.reserve(lines.size());
  for (const Entry& entry : order) sorted.push_back(std::move(*entry.second));
  lines = std::move(sorted);
}

}  // namespace

std::vector<ReportLine> lines_of(RunRows rows, const Estimator& estimator,
                                 const std::set<Dimension>& by, GraphTotal graph_total) {
  std::map<GroupKey, Group> groups;
  for (const RunRow& row : rows) {
    ReportLine identity = identity_of(row, by);
    const auto [entry, is_new] = groups.try_emplace(key_of(row, identity));
    Group& group = entry->second;
    if (is_new) {
      group.line = std::move(identity);
      group.line.mangled = row.kernel.second;
    }
    // The rows of a graph's kernels have none of these replays either.
    const bool is_outside =
        graph_total == GraphTotal::whole && row.outside() == row.totals->launches;
    if (is_outside) continue;
    add_row(group, row, estimator);
    add_per_step(group.line, row,
                 graph_total == GraphTotal::self ? estimator.graphs.self_share(row) : 1);
  }
  std::vector<ReportLine> lines;
  lines.reserve(groups.size());
  for (auto next = groups.begin(); next != groups.end(); next = groups.erase(next)) {
    Group& group = next->second;
    const bool same_kernel = !lines.empty() && lines.back().mangled == group.line.mangled;
    group.line.name = same_kernel ? lines.back().name : demangle(group.line.mangled);
    group.line.times = times_of(group);
    if (graph_total == GraphTotal::self && group.line.kind == WorkKind::graph &&
        group.times.count > 0) {
      keep_self_total(*group.line.times, group.self);
    }
    if (!group.lacks_spread) group.line.histogram = std::move(group.times.histogram);
    lines.push_back(std::move(group.line));
  }
  return lines;
}

void sort_lines(std::vector<ReportLine>& lines, SortKey key) {
  if (key == SortKey::name) {
    sort_by(lines, std::less(),
            [](const ReportLine& line) { return without_return_type(line.mangled); });
  } else {
    sort_by(lines, std::greater(), [&](const ReportLine& line) { return sort_value(line, key); });
  }
}

void add_resources(std::optional<MaxResources>& known, const RunRow& row) {
  if (row.definition == nullptr || row.device == nullptr) return;
  const auto [first, last] = row.process->record.resources.equal_range(row.definition->id);
  for (auto each = first; each != last; ++each) {
    if (each->second.device != row.device->id) continue;
    if (row.variant != 0 && each->second.variant != row.variant) continue;
    const Resources& taken = each->second.resources;
    if (!known) known = {taken};
    Resources& most = known->most;
    known->vary = known->vary || most != taken;
    most = {std::max(most.registers, taken.registers),
            std::max(most.static_shared_bytes, taken.static_shared_bytes),
            std::max(most.local_bytes, taken.local_bytes)};
  }
}

Counts counts_of(const RunRow& row) {
  const RowTotals& totals = *row.totals;
  return {totals.launches, totals.times.count, totals.launches - totals.settled(),
          row.untimed(),   totals.methods,     totals.is_lower_bound};
}

void Subtotal::add(const RunRow& row, const Estimator& estimator) {
  if (estimator.graphs.self_share(row) == 0) return;
  line_.has_rows = true;
  if (estimator.graphs.counts_as_launches(row)) {
    line_.counts.merge(counts_of(row));
  } else if (estimator.graphs.of(row).whole.launches() > 0) {
    replays_ += row.times->count + row.untimed().estimated();
  }
  if (row.is_within_graph() && !row.is_transfer() && estimator.graphs.of(row).whole.launches() > 0)
    in_replays_ += row.untimed()[Reason::in_graph];
  line_.bytes += row.totals->bytes;
  line_.work.merge(work_of(row, estimator));
  line_.bytes_in_graphs += row.mean_bytes() * static_cast<double>(row.untimed()[Reason::in_graph]);
  time_.add(row, estimator);
  add_per_step(line_, row, estimator.graphs.self_share(row));
}

ReportLine Subtotal::line() const {
  ReportLine line = line_;
  if (time_.total.launches() == 0) return line;
  Times& times = line.times.emplace();
  times.is_lower_bound = time_.total.is_lower_bound();
  keep_self_total(times, time_);
  const uint64_t launches = time_.total.launches() - replays_ + in_replays_;
  times.mean_ns = times.total_ns / static_cast<double>(launches > 0 ? launches : replays_);
  return line;
}

}  // namespace gtime
