#include "analysis/load/gpu_metrics.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "record/folder/gpu_metrics_file.hpp"
#include "record/folder/run_folder.hpp"

namespace gtime {
namespace {

auto gpu_key(const GpuHistory& history) {
  return std::pair<std::string_view, std::string_view>(history.host, history.uuid);
}

// A poller would take the run's processes in another container for strangers.
std::set<std::string_view> hosts_with_several_containers(const Run& run) {
  const auto boot_of = [](std::string_view space) { return space.substr(0, space.find(' ')); };
  std::map<std::string_view, std::set<std::string_view>> spaces_by_boot;
  for (const Process& process : run.processes) {
    const std::string& space = process.info.identity.pid_space;
    spaces_by_boot[boot_of(space)].insert(space);
  }
  std::set<std::string_view> hosts;
  for (const Process& process : run.processes) {
    const ProcessIdentity& identity = process.info.identity;
    if (spaces_by_boot[boot_of(identity.pid_space)].size() > 1) hosts.insert(identity.host);
  }
  return hosts;
}

// Containers with one host name each have a file, and a folder may have been copied.
std::vector<GpuHistory> one_for_each_gpu(std::vector<GpuHistory> parts) {
  std::ranges::sort(parts, {}, [](const GpuHistory& part) {
    return std::pair(gpu_key(part), part.samples.front().from_unix_ns);
  });
  std::vector<GpuHistory> histories;
  for (GpuHistory& part : parts) {
    if (histories.empty() || gpu_key(histories.back()) != gpu_key(part)) {
      histories.push_back(std::move(part));
      continue;
    }
    std::vector<GpuSample>& samples = histories.back().samples;
    const auto later = std::ranges::lower_bound(part.samples, samples.back().to_unix_ns, {},
                                                &GpuSample::from_unix_ns);
    samples.insert(samples.end(), later, part.samples.end());
  }
  return histories;
}

const GpuHistory* history_of(const Run& run, const Gpu& gpu) {
  if (gpu.device == nullptr) return nullptr;
  const std::pair<std::string_view, std::string_view> key(gpu.host, gpu.device->uuid);
  const auto found = std::ranges::lower_bound(run.gpu_histories, key, {}, gpu_key);
  return found != run.gpu_histories.end() && gpu_key(*found) == key ? &*found : nullptr;
}

UnixPeriod overlap_of(UnixPeriod one, UnixPeriod other) {
  return {std::max(one.from_ns, other.from_ns), std::min(one.to_ns, other.to_ns)};
}

// The counter is read more rarely than the rest, so a reading is spread over the time since the
// last.
std::optional<double> energy_in(std::span<const GpuSample> samples, UnixPeriod period) {
  std::optional<double> joules;
  int64_t since_ns = samples.front().from_unix_ns;
  for (const GpuSample& sample : samples) {
    if (!was_read(sample.energy_j)) continue;
    const UnixPeriod span{std::exchange(since_ns, sample.to_unix_ns), sample.to_unix_ns};
    const UnixPeriod part = overlap_of(span, period);
    if (part.ns() > 0) joules = joules.value_or(0) + sample.energy_j * (part.ns() / span.ns());
  }
  return joules;
}

std::optional<double> if_read(double value) {
  return was_read(value) ? std::optional(value) : std::nullopt;
}

std::optional<uint64_t> bytes_if_read(double mib) {
  if (!was_read(mib)) return std::nullopt;
  return std::llround(mib * (1 << 20));
}

GpuMetrics metrics_of(const GpuHistory& history, const GpuSample& all) {
  GpuMetrics metrics{.period = {all.from_unix_ns, all.to_unix_ns},
                     .polls = all.polls,
                     .mean_sm_clock_mhz = if_read(all.sm_clock_mhz),
                     .max_sm_clock_mhz = if_read(history.max_sm_clock_mhz),
                     .mean_memory_clock_mhz = if_read(all.memory_clock_mhz),
                     .mean_power_w = if_read(all.power_w),
                     .power_limit_w = if_read(all.power_limit_w),
                     .default_power_limit_w = if_read(history.default_power_limit_w),
                     .peak_temperature_c = if_read(all.temperature_c),
                     .peak_memory_bytes = bytes_if_read(all.memory_mib),
                     .mean_utilization = if_read(all.utilization)};
  metrics.energy_j = energy_in(history.samples, metrics.period);
  if (was_read(all.unusual_throttling)) {
    metrics.throttling = {all.power_cap, all.thermal, all.hardware_slowdown, all.power_brake,
                          all.unusual_throttling};
  }
  if (was_read(all.other_processes)) {
    metrics.others = {static_cast<uint64_t>(all.other_processes), all.shared,
                      bytes_if_read(all.other_memory_mib), if_read(all.other_utilization),
                      all.others_are_lower_bound};
  }
  return metrics;
}

}  // namespace

std::vector<GpuHistory> load_gpu_histories(const Run& run) {
  std::map<std::string, std::string> run_ids_by_host;
  for (const Process& process : run.processes)
    run_ids_by_host.try_emplace(host_in_name(process.record.file), process.info.run_id);
  std::vector<GpuHistory> parts;
  for (const std::filesystem::path& folder : run.folders) {
    for (const std::filesystem::path& file : list_files(folder, kGpuMetricsSuffix)) {
      const auto host = run_ids_by_host.find(host_in_name(file));
      if (host == run_ids_by_host.end() || !is_gpu_metrics_of_run(file, host->second)) continue;
      for (auto& [uuid, history] : read_gpu_metrics(file)) parts.push_back(std::move(history));
    }
  }
  if (parts.empty()) return {};
  const std::set<std::string_view> divided = hosts_with_several_containers(run);
  for (GpuHistory& part : parts) {
    if (!divided.contains(part.host)) continue;
    for (GpuSample& sample : part.samples) {
      sample.other_processes = sample.other_memory_mib = kNotRead;
      sample.other_utilization = sample.shared = kNotRead;
    }
  }
  return one_for_each_gpu(std::move(parts));
}

std::span<const GpuSample> gpu_samples(const Run& run, const Gpu& gpu) {
  const GpuHistory* history = history_of(run, gpu);
  return history != nullptr ? history->samples : std::span<const GpuSample>();
}

std::optional<GpuMetrics> gpu_metrics(const Run& run, const Gpu& gpu, UnixPeriod period) {
  std::vector<GpuSample> within;
  for (const GpuSample& sample : gpu_samples(run, gpu)) {
    const UnixPeriod part = overlap_of({sample.from_unix_ns, sample.to_unix_ns}, period);
    if (part.from_ns >= part.to_ns) continue;
    GpuSample& cut = within.emplace_back(sample);
    cut.from_unix_ns = part.from_ns;
    cut.to_unix_ns = part.to_ns;
    cut.polls = static_cast<uint32_t>(std::ceil(sample.polls * (cut.span_ns() / sample.span_ns())));
  }
  if (within.empty()) return std::nullopt;
  return metrics_of(*history_of(run, gpu), merged(within));
}

std::optional<GpuMetrics> gpu_metrics(const Run& run, const Gpu& gpu) {
  return gpu_metrics(run, gpu, run.last.value_or(UnixPeriod{0, INT64_MAX}));
}

std::optional<GpuMetrics> latest_gpu_metrics(const Run& run, const Gpu& gpu) {
  const std::span<const GpuSample> samples = gpu_samples(run, gpu);
  const auto last = std::find_if(samples.rbegin(), samples.rend(),
                                 [](const GpuSample& sample) { return sample.polls > 0; });
  if (last == samples.rend()) return std::nullopt;
  return metrics_of(*history_of(run, gpu), *last);
}

}  // namespace gtime
