#pragma once

// The file in which a host's poller keeps its samples of the GPUs: HOST-RUN-PLACE.gtime-metrics.

#include <filesystem>
#include <map>

#include "record/schema/gpu_sample.hpp"

namespace gtime {

inline constexpr std::string_view kGpuMetricsSuffix = ".gtime-metrics";

// `place` tells apart the containers that have one host name.
std::filesystem::path gpu_metrics_path(const std::filesystem::path& folder, std::string host,
                                       const std::string& run_id, const std::string& place);
bool is_gpu_metrics_of_run(const std::filesystem::path& file, const std::string& run_id);

// By UUID. What is absent, damaged or of a newer format is left out.
using GpuHistories = std::map<std::string, GpuHistory>;
GpuHistories read_gpu_metrics(const std::filesystem::path& file);

// Appends samples, and keeps the file small by merging the older ones.
class GpuMetricsWriter {
 public:
  static constexpr size_t kMaxSamples = 512;  // for each GPU

  // It goes on from what the file holds.
  explicit GpuMetricsWriter(std::filesystem::path file);

  // Throws std::system_error. The next write then makes up for this one.
  void write(std::span<const GpuHistory> additions);

 private:
  std::filesystem::path file_;
  GpuHistories histories_;
  bool may_append_ = false;  // the file has all the samples, and ends with a whole frame
};

}  // namespace gtime
