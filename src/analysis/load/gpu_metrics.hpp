#pragma once

// The clocks, power, throttling, memory and other processes of a run's GPUs, as NVML gave them.

#include <optional>
#include <span>

#include "analysis/load/gpus.hpp"
#include "record/schema/gpu_sample.hpp"

namespace gtime {

// A GPU over a period. What the card does not give has no value. Shares are of the time, from 0
// to 1.
struct GpuMetrics {
  UnixPeriod period;  // the part that the samples cover
  uint64_t polls = 0;
  std::optional<double> mean_sm_clock_mhz;
  std::optional<double> max_sm_clock_mhz;  // that the card can reach
  std::optional<double> mean_memory_clock_mhz;
  std::optional<double> mean_power_w;
  std::optional<double> power_limit_w;
  std::optional<double> default_power_limit_w;
  std::optional<double> peak_temperature_c;
  std::optional<uint64_t> peak_memory_bytes;
  std::optional<double> energy_j;
  std::optional<double> mean_utilization;

  struct Throttling {
    double power_cap = 0;
    double thermal = 0;
    double hardware_slowdown = 0;
    double power_brake = 0;
    double unusual = 0;  // any of those, but for a power cap at the default limit
  };
  std::optional<Throttling> throttling;

  // Compute processes outside the run.
  struct Others {
    uint64_t peak_count = 0;
    double share = 0;  // with at least one
    std::optional<uint64_t> peak_memory_bytes;
    std::optional<double> mean_utilization;  // while there is one; 0 if they only hold memory
    bool is_lower_bound = false;             // a container may hide some
  };
  std::optional<Others> others;
};

// The keys of the causes in JSON and metrics.
inline constexpr std::array<std::pair<const char*, double GpuMetrics::Throttling::*>, 4>
    kThrottleCauses = {{{"power_cap", &GpuMetrics::Throttling::power_cap},
                        {"thermal", &GpuMetrics::Throttling::thermal},
                        {"hardware_slowdown", &GpuMetrics::Throttling::hardware_slowdown},
                        {"power_brake", &GpuMetrics::Throttling::power_brake}}};

// For load_run: what the run's folders hold on the hosts of its processes.
std::vector<GpuHistory> load_gpu_histories(const Run& run);

// Oldest first; none without data.
std::span<const GpuSample> gpu_samples(const Run& run, const Gpu& gpu);

// These have no value where there is no sample.
std::optional<GpuMetrics> gpu_metrics(const Run& run, const Gpu& gpu, UnixPeriod period);
// Over `run.last`, or else the whole run.
std::optional<GpuMetrics> gpu_metrics(const Run& run, const Gpu& gpu);
// Of the last poll.
std::optional<GpuMetrics> latest_gpu_metrics(const Run& run, const Gpu& gpu);

}  // namespace gtime
