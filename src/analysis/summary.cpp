#include "analysis/summary.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>

#include "analysis/time_total.hpp"
#include "analysis/warnings.hpp"
#include "names/demangle.hpp"
#include "names/signature.hpp"

namespace gtime {
namespace {

constexpr uint64_t kFewReadings = 8;

using KernelKey = std::pair<WorkKind, std::string_view>;

// One row of one process, with its ids looked up.
struct Part {
  KernelKey kernel;
  Shape shape;
  const Stream* stream = nullptr;
  const Device* device = nullptr;
  const Process* process = nullptr;
  const RowTotals* totals = nullptr;
  const Distribution* times = nullptr;  // corrected or raw, as the view asks
};

struct Group {
  Line line;
  Distribution times;
  TimeTotal total;
  int64_t resolution_ns = 0;
};

// Each kernel's readings, and each of its shapes', over all streams and processes.
class Pools {
 public:
  explicit Pools(const std::vector<Part>& parts) {
    for (const Part& part : parts) {
      shapes_[{part.kernel, part.shape}].merge(*part.times);
    }
    for (const auto& [key, times] : shapes_) {
      KernelPools& pools = kernels_[key.first];
      pools.all.merge(times);
      if (times.count < kFewReadings) pools.rare_shapes.merge(times);
    }
  }

  void add_to(TimeTotal& total, const Part& part) const {
    const KernelPools& kernel = kernels_.at(part.kernel);
    total.add_row(
        {*part.times, shapes_.at({part.kernel, part.shape}), kernel.rare_shapes, kernel.all},
        part.totals->untimed);
  }

 private:
  struct KernelPools {
    Distribution rare_shapes;
    Distribution all;
  };

  std::map<std::pair<KernelKey, Shape>, Distribution> shapes_;
  std::map<KernelKey, KernelPools> kernels_;
};

template <class Item>
const Item* find(const std::map<uint32_t, Item>& items, uint32_t id) {
  const auto found = items.find(id);
  return found != items.end() ? &found->second : nullptr;
}

const Calibration* calibration_of(const Process& process, const Device* device) {
  return device != nullptr ? find(process.record.status.calibrations, device->id) : nullptr;
}

std::vector<Part> parts_of(const Run& run, bool raw) {
  std::vector<Part> parts;
  for (const Process& process : run.processes) {
    const ProcessRecord& record = process.record;
    for (const auto& [id, totals] : record.totals) {
      // A kernel is loaded before the driver has accepted its launch.
      if (totals.launches == 0) continue;
      if (raw && totals.raw_times.count != totals.times.count) {
        throw std::runtime_error("--raw: the gtime that recorded this run kept no raw totals");
      }
      const Row* defined = find(record.rows, id);
      const Row row = defined != nullptr ? *defined : Row();
      const Kernel* kernel = find(record.kernels, row.kernel);
      parts.push_back({kernel != nullptr ? KernelKey(kernel->kind, kernel->mangled)
                                         : KernelKey(WorkKind::kernel, "[name lost to damage]"),
                       row.shape, find(record.streams, row.stream),
                       find(record.devices, row.device), &process, &totals,
                       raw ? &totals.raw_times : &totals.times});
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

void add_part(Group& group, const Part& part, const Pools& pools) {
  group.line.counts.merge(counts_of(*part.totals));
  group.line.launching.add(*part.totals);
  group.times.merge(*part.times);
  pools.add_to(group.total, part);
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

std::vector<Line> lines_of(const std::vector<Part>& parts, const Pools& pools,
                           const std::set<Dimension>& by) {
  std::map<GroupKey, Group> groups;
  for (const Part& part : parts) {
    Line identity = identity_of(part, by);
    const auto [entry, is_new] = groups.try_emplace(key_of(part, identity));
    Group& group = entry->second;
    if (is_new) group.line = std::move(identity);
    add_part(group, part, pools);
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
  const Pools pools(parts);
  TimeTotal total;
  for (const Part& part : parts) {
    summary.counts.merge(counts_of(*part.totals));
    summary.launching.add(*part.totals);
    pools.add_to(total, part);
    (is_filtered_out(*part.totals) ? filtered : kept).push_back(part);
  }
  summary.lines = lines_of(kept, pools, view.by);
  summary.filtered = lines_of(filtered, pools, {});
  sort_lines(summary.lines, view.sort);
  sort_lines(summary.filtered, SortKey::launches);
  if (total.launches() > 0) {
    const TimeTotal::Value value = total.value();
    summary.total_ns = value.total_ns;
    if (!total.is_lower_bound()) summary.total_ci95_ns = value.ci95_ns;
  }
  summary.lower_bound = total.is_lower_bound();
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
