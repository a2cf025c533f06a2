#include "record/folder/gpu_metrics_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "record/folder/run_folder.hpp"

namespace gtime {
namespace {

// Far above any reading, and low enough for sums and for a count of bytes. NaN is not below it.
bool is_plausible(double value) { return value < 1e12; }

bool is_plausible(const GpuSample& sample) {
  constexpr int64_t kYear2116Ns = int64_t{1} << 62;
  const auto has_plausible = [&](auto value) { return is_plausible(sample.*value); };
  return sample.from_unix_ns >= 0 && sample.from_unix_ns < sample.to_unix_ns &&
         sample.to_unix_ns <= kYear2116Ns && is_plausible(sample.energy_j) &&
         std::ranges::all_of(kGpuSampleMeans, has_plausible) &&
         std::ranges::all_of(kGpuSamplePeaks, has_plausible);
}

void add_history(GpuHistories& histories, const GpuHistory& more) {
  if (!is_plausible(more.max_sm_clock_mhz) || !is_plausible(more.default_power_limit_w)) return;
  GpuHistory& history = histories[more.uuid];
  history = {more.host, more.uuid, more.max_sm_clock_mhz, more.default_power_limit_w,
             std::move(history.samples)};
  for (const GpuSample& sample : more.samples) {
    if (is_plausible(sample) &&
        (history.samples.empty() || history.samples.back().to_unix_ns <= sample.from_unix_ns))
      history.samples.push_back(sample);
  }
}

}  // namespace

std::filesystem::path gpu_metrics_path(const std::filesystem::path& folder, std::string host,
                                       const std::string& run_id, const std::string& place) {
  std::ranges::replace(host, '/', '_');
  return folder / fmt::format("{}-{}-{}{}", host, hash_of_run_id(run_id), hash_of_run_id(place),
                              kGpuMetricsSuffix);
}

bool is_gpu_metrics_of_run(const std::filesystem::path& file, const std::string& run_id) {
  return file.filename().native().starts_with(
      fmt::format("{}-{}-", host_in_name(file), hash_of_run_id(run_id)));
}

GpuHistories read_gpu_metrics(const std::filesystem::path& file) {
  GpuHistories histories;
  try {
    read_frames(read_file(file), [&](FrameKind kind, std::string_view payload) {
      if (kind == FrameKind::gpu_history) add_history(histories, decode<GpuHistory>(payload));
    });
  } catch (const std::runtime_error&) {
    return {};
  }
  std::erase_if(histories, [](const auto& entry) { return entry.second.samples.empty(); });
  return histories;
}

GpuMetricsWriter::GpuMetricsWriter(std::filesystem::path file)
    : file_(std::move(file)), histories_(read_gpu_metrics(file_)) {}

void GpuMetricsWriter::write(std::span<const GpuHistory> additions) {
  bool appends = std::exchange(may_append_, false);
  std::string bytes;
  for (const GpuHistory& addition : additions) {
    append_record(bytes, addition);
    add_history(histories_, addition);
  }
  for (auto& [uuid, history] : histories_) {
    if (history.samples.size() <= kMaxSamples) continue;
    coarsen(history.samples, kMaxSamples / 4 * 3);
    appends = false;
  }
  if (!appends || !append_to_file(file_, bytes)) {
    bytes = file_header();
    for (const auto& [uuid, history] : histories_) append_record(bytes, history);
    replace_file(file_, bytes);
  }
  may_append_ = true;
}

}  // namespace gtime
