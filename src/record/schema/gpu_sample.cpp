#include "record/schema/gpu_sample.hpp"

#include <algorithm>

namespace gtime {
namespace {

float mean_by_time(std::span<const GpuSample> samples, float GpuSample::*value) {
  double sum = 0;
  double ns = 0;
  for (const GpuSample& sample : samples) {
    if (!was_read(sample.*value)) continue;
    sum += sample.*value * sample.span_ns();
    ns += sample.span_ns();
  }
  return ns > 0 ? static_cast<float>(sum / ns) : kNotRead;
}

void merge_within_share_of_age(std::vector<GpuSample>& samples, double share) {
  const int64_t now_ns = samples.back().to_unix_ns;
  std::vector<GpuSample> fewer;
  for (auto first = samples.begin(); first != samples.end();) {
    const auto end = std::find_if(first + 1, samples.end(), [&](const GpuSample& last) {
      return static_cast<double>(last.to_unix_ns - first->from_unix_ns) >
             share * static_cast<double>(now_ns - first->from_unix_ns);
    });
    fewer.push_back(merged({first, end}));
    first = end;
  }
  samples = std::move(fewer);
}

}  // namespace

GpuSample merged(std::span<const GpuSample> samples) {
  GpuSample all{samples.front().from_unix_ns, samples.back().to_unix_ns, 0};
  for (const auto mean : kGpuSampleMeans) all.*mean = mean_by_time(samples, mean);
  for (const GpuSample& sample : samples) {
    all.polls += sample.polls;
    for (const auto peak : kGpuSamplePeaks) all.*peak = std::max(all.*peak, sample.*peak);
    if (was_read(sample.energy_j)) all.energy_j = std::max(0.0, all.energy_j) + sample.energy_j;
    all.others_are_lower_bound = all.others_are_lower_bound || sample.others_are_lower_bound;
  }
  return all;
}

void coarsen(std::vector<GpuSample>& samples, size_t most) {
  // At a share of 1, all become one.
  for (double share = 1.0 / 256; samples.size() > std::max<size_t>(1, most); share *= 1.25)
    merge_within_share_of_age(samples, share);
}

}  // namespace gtime
