#include "serve/gpu_metrics.hpp"

#include <cmath>

#include "analysis/load/gpu_metrics.hpp"
#include "os/host.hpp"

namespace gtime::serve {
namespace {

// docs/reference/prometheus.md lists these. Their names and labels are a promise.
constexpr Metric kSmClock{"gtime_gpu_sm_clock_hertz", "gauge", "The multiprocessors' clock."};
constexpr Metric kMaxSmClock{"gtime_gpu_max_sm_clock_hertz", "gauge",
                             "The highest that the card can reach."};
constexpr Metric kMemoryClock{"gtime_gpu_memory_clock_hertz", "gauge", "The memory's clock."};
constexpr Metric kPower{"gtime_gpu_power_watts", "gauge", "The card's power draw."};
constexpr Metric kPowerLimit{"gtime_gpu_power_limit_watts", "gauge", "The enforced power limit."};
constexpr Metric kDefaultPowerLimit{"gtime_gpu_default_power_limit_watts", "gauge",
                                    "The card's default power limit."};
constexpr Metric kEnergy{"gtime_gpu_energy_joules_total", "counter",
                         "The card's energy since the run first used it."};
constexpr Metric kTemperature{"gtime_gpu_temperature_celsius", "gauge", "The GPU's temperature."};
constexpr Metric kMemoryUsed{"gtime_gpu_memory_used_bytes", "gauge",
                             "Memory in use, by any process and the driver."};
constexpr Metric kUtilization{"gtime_gpu_utilization_ratio", "gauge",
                              "Share of the time in which a kernel of any process ran."};
constexpr Metric kThrottled{"gtime_gpu_throttled", "gauge",
                            "1 while the clocks are held down, by cause."};
constexpr Metric kUnusual{"gtime_gpu_throttled_unusually", "gauge",
                          "1 for any cause but a power cap at the default limit."};
constexpr Metric kOthers{"gtime_gpu_other_processes", "gauge",
                         "Compute processes outside the run; in a container, at least so many."};
constexpr Metric kOthersMemory{"gtime_gpu_other_memory_bytes", "gauge", "Their memory."};
constexpr Metric kOthersUtilization{"gtime_gpu_other_utilization_ratio", "gauge",
                                    "Their use of the multiprocessors."};

void add_known(Exposition& out, const Metric& metric, const std::string& labels,
               std::optional<double> value, double scale = 1) {
  // The samples are floats, whose further digits mean nothing.
  if (value) out.add(metric, labels, std::round(*value * scale * 1000) / 1000);
}

void add_gauges(Exposition& out, const std::string& labels, const GpuMetrics& latest) {
  constexpr double kMega = 1e6;
  add_known(out, kSmClock, labels, latest.mean_sm_clock_mhz, kMega);
  add_known(out, kMaxSmClock, labels, latest.max_sm_clock_mhz, kMega);
  add_known(out, kMemoryClock, labels, latest.mean_memory_clock_mhz, kMega);
  add_known(out, kPower, labels, latest.mean_power_w);
  add_known(out, kPowerLimit, labels, latest.power_limit_w);
  add_known(out, kDefaultPowerLimit, labels, latest.default_power_limit_w);
  add_known(out, kTemperature, labels, latest.peak_temperature_c);
  add_known(out, kMemoryUsed, labels, latest.peak_memory_bytes);
  add_known(out, kUtilization, labels, latest.mean_utilization);
  if (latest.throttling) {
    for (const auto& [key, share] : kThrottleCauses)
      add_known(out, kThrottled, labels + ',' + labels_of({{"cause", key}}),
                *latest.throttling.*share);
    add_known(out, kUnusual, labels, latest.throttling->unusual);
  }
  if (latest.others) {
    add_known(out, kOthers, labels, latest.others->peak_count);
    add_known(out, kOthersMemory, labels, latest.others->peak_memory_bytes);
    add_known(out, kOthersUtilization, labels, latest.others->mean_utilization);
  }
}

}  // namespace

void add_gpu_metrics(Exposition& out, std::string_view run_name, const Run& run) {
  for (const Gpu& gpu : gpus_of(run)) {
    const std::optional<GpuMetrics> latest = latest_gpu_metrics(run, gpu);
    if (!latest) continue;
    const std::string labels =
        labels_of({{"run", run_name}, {"host", gpu.host}, {"uuid", gpu.device->uuid}});
    add_known(out, kEnergy, labels, gpu_metrics(run, gpu).value_or(GpuMetrics()).energy_j);
    // A gauge that nobody renews would keep an alert firing.
    if (run.state == State::running && has_recent_heartbeat(latest->period.to_ns))
      add_gauges(out, labels, *latest);
  }
}

}  // namespace gtime::serve
