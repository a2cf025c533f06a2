#include "analysis/summary/grouping.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "names/demangle.hpp"
#include "names/signature.hpp"
#include "record/schema/whole_reason.hpp"

namespace gtime {
namespace {

struct Group {
  Line line;
  Distribution times;
  TimeTotal total;
  CountedOnce own;
  int64_t resolution_ns = 0;
  bool lacks_spread = false;
};

// The part's line with nothing counted yet: only what the view tells lines apart by.
Line identity_of(const Part& part, const std::set<Dimension>& by) {
  Line line;
  line.kind = part.kernel.first;
  if (by.contains(Dimension::shape) && part.shape != Shape()) line.shape = part.shape;
  if (by.contains(Dimension::stream)) line.stream = part.stream;
  if (by.contains(Dimension::device)) line.gpu = {part.process->info.identity.host, part.device};
  if (by.contains(Dimension::graph) && part.graph != nullptr)
    line.graph = part.graph->mangled.text();
  if (by.contains(Dimension::range) || by.contains(Dimension::site)) line.branch = part.branch;
  if (by.contains(Dimension::rank)) line.rank = part.process->info.rank;
  if (part.is_transfer()) line.transfer = part.described;
  // A stream's number means something within its process only.
  if (by.contains(Dimension::process) || by.contains(Dimension::stream))
    line.process = part.process;
  return line;
}

using GroupKey =
    std::tuple<uint32_t, int32_t, std::optional<Shape>, const Process*, uint32_t, std::string_view,
               std::string_view, std::string_view, std::optional<size_t>>;

GroupKey key_of(const Part& part, const Line& line) {
  const Device* device = line.gpu.device;
  return {part.kernel_number,
          line.rank,
          line.shape,
          line.process,
          line.stream != nullptr ? line.stream->id : 0,
          line.gpu.host,
          device != nullptr ? std::string_view(device->uuid) : "",
          line.graph,
          line.branch};
}

void add_replays(Replays& replays, const Part& part, const GraphShares& shares) {
  replays.instrumented += part.totals->instrumented;
  replays.kernel_launches +=
      shares.kernels_per_replay(part) * static_cast<double>(part.totals->launches);
  replays.besides_kernels_ns +=
      shares.besides_kernels_ns(part) *
      static_cast<double>(part.totals->launches - part.untimed().excluded());
  replays.has_own_time = replays.has_own_time || shares.own_share(part) > 0;
  replays.has_unlike_samples = replays.has_unlike_samples || shares.has_unlike_samples(part);
  const std::string& recorded = part.totals->whole_reason;
  const bool is_uncounted = !recorded.empty() && shares.kernels_per_replay(part) == 0;
  if (!shares.has_unknown_kernels(part) && !is_uncounted) return;
  if (!recorded.empty() || replays.whole_reason.empty()) {
    replays.whole_reason = recorded.empty() ? key_of(WholeReason::few_replays) : recorded;
  }
}

// Copies that are still on the GPU have their bytes counted, and no time.
double bytes_with_a_time(const Part& part, const Basis& basis) {
  if (!part.is_transfer() || !basis.pools.has_readings_for(part)) return 0;
  const auto counted = static_cast<double>(part.totals->launches - part.untimed().excluded());
  const auto settled = static_cast<double>(part.times->count + part.untimed().estimated());
  return counted > 0 ? static_cast<double>(part.totals->bytes) * settled / counted : 0;
}

void add_part(Group& group, const Part& part, const Basis& basis) {
  group.line.counts.merge(counts_of(part));
  group.line.launching.add(*part.totals);
  group.line.bytes += part.totals->bytes;
  group.line.bytes_in_total += bytes_with_a_time(part, basis);
  add_resources(group.line.resources, part);
  group.times.merge(*part.times);
  group.lacks_spread |= part.times->count > 0 && part.times->histogram.bins.empty();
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
  times.is_lower_bound = group.total.is_lower_bound();
  times.mean_ns = total.total_ns / static_cast<double>(group.total.launches());
  if (group.times.count > 0 && !times.is_lower_bound) times.total_ci95_ns = total.ci95_ns;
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
void keep_own_total(Times& times, const CountedOnce& own) {
  const TimeTotal::Value total = own.value();
  times.total_ns = total.total_ns;
  times.estimated = own.total.is_estimated() || own.in_kernels_ns > 0;
  // What a kernel's estimate leaves is uncertain by more than the graph's own interval.
  times.total_ci95_ns = own.in_kernels_ns > 0 ? std::nullopt : total.ci95_ns;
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

// Stable. Lines are large, so each is moved only once.
template <class Compare, class ValueOf>
void sort_by(std::vector<Line>& lines, Compare compare, const ValueOf& value_of) {
  using Entry = std::pair<decltype(value_of(lines.front())), Line*>;
  std::vector<Entry> order;
  order.reserve(lines.size());
  for (Line& line : lines) order.emplace_back(value_of(line), &line);
  std::ranges::stable_sort(order, compare, &Entry::first);
  std::vector<Line> sorted;
  sorted.reserve(lines.size());
  for (const Entry& entry : order) sorted.push_back(std::move(*entry.second));
  lines = std::move(sorted);
}

}  // namespace

std::vector<Line> lines_of(Parts parts, const Basis& basis, const std::set<Dimension>& by,
                           GraphTotal graph_total) {
  std::map<GroupKey, Group> groups;
  for (const Part& part : parts) {
    Line identity = identity_of(part, by);
    const auto [entry, is_new] = groups.try_emplace(key_of(part, identity));
    Group& group = entry->second;
    if (is_new) {
      group.line = std::move(identity);
      group.line.mangled = part.kernel.second;
    }
    add_part(group, part, basis);
  }
  std::vector<Line> lines;
  lines.reserve(groups.size());
  for (auto next = groups.begin(); next != groups.end(); next = groups.erase(next)) {
    Group& group = next->second;
    const bool same_kernel = !lines.empty() && lines.back().mangled == group.line.mangled;
    group.line.name = same_kernel ? lines.back().name : demangle(group.line.mangled);
    group.line.times = times_of(group);
    if (graph_total == GraphTotal::own && group.line.kind == WorkKind::graph &&
        group.times.count > 0) {
      keep_own_total(*group.line.times, group.own);
    }
    if (!group.lacks_spread) group.line.histogram = std::move(group.times.histogram);
    lines.push_back(std::move(group.line));
  }
  return lines;
}

void sort_lines(std::vector<Line>& lines, SortKey key) {
  if (key == SortKey::name) {
    sort_by(lines, std::less(), [](const Line& line) { return without_return_type(line.name); });
  } else {
    sort_by(lines, std::greater(), [&](const Line& line) { return sort_value(line, key); });
  }
}

void add_resources(std::optional<MostResources>& known, const Part& part) {
  if (part.described == nullptr || part.device == nullptr) return;
  const auto [first, last] = part.process->record.resources.equal_range(part.described->id);
  for (auto each = first; each != last; ++each) {
    if (each->second.device != part.device->id) continue;
    const Resources& taken = each->second.resources;
    if (!known) known = {taken};
    Resources& most = known->most;
    known->vary = known->vary || most != taken;
    most = {std::max(most.registers, taken.registers),
            std::max(most.static_shared_bytes, taken.static_shared_bytes),
            std::max(most.local_bytes, taken.local_bytes)};
  }
}

Counts counts_of(const Part& part) {
  const RowTotals& totals = *part.totals;
  return {totals.launches, totals.times.count, totals.launches - totals.settled(), part.untimed()};
}

void Subtotal::add(const Part& part, const Basis& basis) {
  if (part.is_graph() && basis.shares.own_share(part) == 0) return;
  line_.counts.merge(counts_of(part));
  line_.bytes += part.totals->bytes;
  time_.add(part, basis);
}

Line Subtotal::line() const {
  Line line = line_;
  if (time_.total.launches() == 0) return line;
  Times& times = line.times.emplace();
  keep_own_total(times, time_);
  times.is_lower_bound = time_.total.is_lower_bound();
  if (times.is_lower_bound) times.total_ci95_ns.reset();
  times.mean_ns = times.total_ns / static_cast<double>(time_.total.launches());
  return line;
}

}  // namespace gtime
