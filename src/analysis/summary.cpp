#include "analysis/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "config/values.hpp"
#include "names/demangle.hpp"
#include "names/signature.hpp"
#include "record/run_folder.hpp"

namespace gtime {
namespace {

constexpr double kZ95 = 1.96;
// On a busy host, a thread is descheduled within a few launches in a thousand.
constexpr uint64_t kLaunchesPerSlightLoss = 100;

using KernelKey = std::pair<WorkKind, std::string_view>;

// One row of one process, with its ids looked up.
struct Part {
  KernelKey kernel;
  Shape shape;
  const Stream* stream = nullptr;
  const Device* device = nullptr;
  const Process* process = nullptr;
  const RowTotals* totals = nullptr;
};

struct Group {
  Line line;
  Distribution times;
  double total_ns = 0;
  double variance = 0;
  uint64_t covered = 0;
  bool interval_known = true;
};

template <class Item>
const Item* find(const std::map<uint32_t, Item>& items, uint32_t id) {
  const auto found = items.find(id);
  return found != items.end() ? &found->second : nullptr;
}

std::vector<Part> parts_of(const Run& run) {
  std::vector<Part> parts;
  for (const Process& process : run.processes) {
    const ProcessRecord& record = process.record;
    for (const auto& [id, totals] : record.totals) {
      const Row* defined = find(record.rows, id);
      const Row row = defined != nullptr ? *defined : Row();
      const Kernel* kernel = find(record.kernels, row.kernel);
      parts.push_back({kernel != nullptr ? KernelKey(kernel->kind, kernel->mangled)
                                         : KernelKey(WorkKind::kernel, "[name lost to damage]"),
                       row.shape, find(record.streams, row.stream),
                       find(record.devices, row.device), &process, &totals});
    }
  }
  return parts;
}

Counts counts_of(const RowTotals& totals) {
  return {totals.launches, totals.times.count, totals.launches - totals.settled(), totals.untimed};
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
  // A stream's number means something within its process only.
  if (by.contains(Dimension::process) || by.contains(Dimension::stream))
    line.process = part.process;
  return line;
}

using GroupKey = std::tuple<KernelKey, std::optional<Shape>, const Process*, uint32_t,
                            std::string_view, std::string_view>;

GroupKey key_of(const Part& part, const Line& line) {
  const Device* device = line.gpu.device;
  return {part.kernel,   line.shape,
          line.process,  line.stream != nullptr ? line.stream->id : 0,
          line.gpu.host, device != nullptr ? std::string_view(device->uuid) : ""};
}

// Each row is estimated from its own readings, since shapes differ in time; failing those, from
// its kernel's.
void add_times(Group& group, const RowTotals& totals, const Distribution& whole_kernel) {
  const uint64_t launches = totals.times.count + totals.untimed.lost();
  const Distribution& basis = totals.times.count > 0 ? totals.times : whole_kernel;
  if (launches == 0 || basis.count == 0) return;
  group.times.merge(totals.times);
  group.covered += launches;
  if (launches == totals.times.weight) {
    group.total_ns += static_cast<double>(totals.times.sum_ns);
  } else {
    group.total_ns += basis.mean_ns() * static_cast<double>(launches);
  }
  if (launches == totals.times.count) return;
  const bool all_by_chance = std::ranges::all_of(totals.untimed.reasons(), [](Reason reason) {
    return describe(reason).excluded || describe(reason).by_chance;
  });
  group.interval_known = group.interval_known && basis.count > 1 && all_by_chance;
  const auto count = static_cast<double>(launches);
  group.variance +=
      totals.times.count > 0 ? basis.variance_of_total(launches) : basis.variance() * count * count;
}

std::optional<Times> times_of(const Group& group) {
  if (group.covered == 0) return std::nullopt;
  Times times;
  times.total_ns = group.total_ns;
  times.estimated = group.covered != group.times.count;
  if (group.interval_known) times.total_ci95_ns = kZ95 * std::sqrt(group.variance);
  times.mean_ns = group.total_ns / static_cast<double>(group.covered);
  if (group.times.count > 0) {
    times.median_ns = group.times.quantile_ns(0.5);
    times.p99_ns = group.times.quantile_ns(0.99);
    times.min_ns = group.times.min_ns;
    times.max_ns = group.times.max_ns;
  }
  return times;
}

std::vector<Line> lines_of(const std::vector<Part>& parts, const std::set<Dimension>& by) {
  std::map<KernelKey, Distribution> kernel_times;
  for (const Part& part : parts) kernel_times[part.kernel].merge(part.totals->times);
  std::map<GroupKey, Group> groups;
  for (const Part& part : parts) {
    Line identity = identity_of(part, by);
    const auto [entry, is_new] = groups.try_emplace(key_of(part, identity));
    Group& group = entry->second;
    if (is_new) group.line = std::move(identity);
    group.line.counts.merge(counts_of(*part.totals));
    add_times(group, *part.totals, kernel_times[part.kernel]);
  }
  std::vector<Line> lines;
  for (auto& [key, group] : groups) {
    const bool same_kernel = !lines.empty() && lines.back().mangled == group.line.mangled;
    group.line.name = same_kernel ? lines.back().name : demangle(group.line.mangled);
    group.line.times = times_of(group);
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

// A mistyped pattern is valid, and would otherwise do nothing in silence.
void warn_of_idle_patterns(Summary& summary, const Run& run, const char* setting) {
  const auto patterns = run.facts.settings.find(setting);
  if (patterns == run.facts.settings.end() || summary.counts.launches == 0) return;
  for (const std::string_view text : split(patterns->second, "\n")) {
    const NameFilter filter{.include = {NamePattern(text)}};
    const auto matches = [&](const Line& line) { return filter.admits(line.mangled); };
    if (std::ranges::none_of(summary.lines, matches) &&
        std::ranges::none_of(summary.filtered, matches)) {
      summary.warnings.push_back(fmt::format("--{} '{}' matched no kernel", setting, text));
    }
  }
}

void add_warnings(Summary& summary, const Run& run) {
  summary.warnings = run.warnings;
  warn_of_idle_patterns(summary, run, "include");
  warn_of_idle_patterns(summary, run, "exclude");
  const Counts& counts = summary.counts;
  if (counts.launches == 0 && run.state == State::finished) {
    summary.warnings.push_back(fmt::format("no kernel launch was seen. {}", kNoLaunchCauses));
  } else if (counts.launches > 0 && counts.untimed.excluded() == counts.launches) {
    summary.warnings.push_back(fmt::format("no launch was timed: the filters left out all {}",
                                           fmt::group_digits(counts.launches)));
  }
  const uint64_t lost = counts.untimed.lost();
  if (lost == 0) return;
  const bool slight = lost * kLaunchesPerSlightLoss < counts.timed &&
                      std::ranges::all_of(summary.lines, [](const Line& line) {
                        return line.counts.untimed.lost() <= line.counts.timed;
                      });
  (slight ? summary.slight_warnings : summary.warnings)
      .push_back(
          fmt::format("{} of {} launches could not be timed; their time is estimated from the same "
                      "kernel's other launches, or unknown where there are none",
                      fmt::group_digits(lost), fmt::group_digits(counts.launches)));
}

}  // namespace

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
  for (const Part& part : parts_of(run)) {
    summary.counts.merge(counts_of(*part.totals));
    (is_filtered_out(*part.totals) ? filtered : kept).push_back(part);
  }
  summary.lines = lines_of(kept, view.by);
  summary.filtered = lines_of(filtered, {});
  sort_lines(summary.lines, view.sort);
  sort_lines(summary.filtered, SortKey::launches);
  for (const Line& line : summary.lines) {
    if (line.times) summary.total_ns = summary.total_ns.value_or(0) + line.times->total_ns;
    if (!line.times && line.counts.untimed.lost() > 0) summary.lower_bound = true;
  }
  add_warnings(summary, run);
  return summary;
}

std::vector<Gpu> gpus_of(const Run& run) {
  std::map<std::pair<std::string_view, std::string_view>, Gpu> distinct;
  for (const Process& process : run.processes) {
    const std::string& host = process.facts.identity.host;
    for (const auto& [id, device] : process.record.devices) {
      distinct.try_emplace({host, device.uuid}, Gpu{host, &device});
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
