#include "export/counters.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/load/gpu_metrics.hpp"
#include "export/step_slices.hpp"

namespace gtime {
namespace {

struct CounterSource {
  const char* name;
  float GpuSample::*value;
  double scale = 1;
};

constexpr auto kCounterSources = std::to_array<CounterSource>({
    {"SM clock (MHz)", &GpuSample::sm_clock_mhz},
    {"Power (W)", &GpuSample::power_w},
    {"Temperature (°C)", &GpuSample::temperature_c},
    {"Memory (MiB)", &GpuSample::memory_mib},
    {"Utilization (%)", &GpuSample::utilization, 100},
    {"Throttled by the power cap (%)", &GpuSample::power_cap, 100},
    {"Throttled unusually (%)", &GpuSample::unusual_throttling, 100},
});

Period counted_period(const ExportJob& job) {
  if (!job.run.is_steady) return job.period;
  const std::vector<StepSlice> steps = step_slices(job, *job.run.main_process());
  if (steps.empty()) return {0, 0};
  return {std::max(job.period.from_ns, steps.front().time.from_ns),
          std::min(job.period.to_ns, steps.back().time.to_ns)};
}

}  // namespace

std::vector<CounterSeries> counters_of(const ExportJob& job, const Gpu& gpu) {
  const Period period = counted_period(job);
  const int64_t origin_ns = job.run.info.started_unix_ns;
  std::vector<CounterSeries> counters;
  if (origin_ns <= 0) return counters;
  for (const auto& [name, value, scale] : kCounterSources) {
    CounterSeries counter{name};
    int64_t end_ns = 0;
    for (const GpuSample& sample : gpu_samples(job.run, gpu)) {
      const Period time{std::max(period.from_ns, plausible_ns(sample.from_unix_ns, origin_ns)),
                        std::min(period.to_ns, plausible_ns(sample.to_unix_ns, origin_ns))};
      if (time.ns() <= 0 || !was_read(sample.*value) || !std::isfinite(sample.*value)) continue;
      counter.points.push_back({time.from_ns, std::round(10 * scale * sample.*value) / 10});
      end_ns = time.to_ns;
    }
    if (counter.points.empty()) continue;
    counter.points.push_back({end_ns, counter.points.back().value});
    counters.push_back(std::move(counter));
  }
  return counters;
}

}  // namespace gtime
