#pragma once

// What NVML said of a GPU over time: clocks, power, throttling, memory and other processes.

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace gtime {

// Stands for a value that was not read, or that the card does not give.
inline constexpr float kNotRead = -1;
constexpr bool was_read(double value) { return value >= 0; }

// One poll, which stands for the time since the one before, or several that were merged.
struct GpuSample {
  int64_t from_unix_ns = 0;
  int64_t to_unix_ns = 0;
  uint32_t polls = 1;  // 0 for the sample at the end of a run, which has only the energy
  float sm_clock_mhz = kNotRead;
  float memory_clock_mhz = kNotRead;
  float power_w = kNotRead;
  float power_limit_w = kNotRead;
  float temperature_c = kNotRead;
  float memory_mib = kNotRead;
  float utilization = kNotRead;  // from 0 to 1
  double energy_j = kNotRead;    // since the last sample that has it

  // Shares of the time in which the clocks were held down.
  float power_cap = kNotRead;
  float thermal = kNotRead;
  float hardware_slowdown = kNotRead;
  float power_brake = kNotRead;
  // By any of those, but for a power cap at the default limit, which a busy card often meets.
  float unusual_throttling = kNotRead;

  // Of compute processes outside the run.
  float other_processes = kNotRead;
  float other_memory_mib = kNotRead;
  float other_utilization = kNotRead;   // from 0 to 1
  float shared = kNotRead;              // the share of the time in which there was one
  bool others_are_lower_bound = false;  // as in a container

  double span_ns() const { return static_cast<double>(to_unix_ns - from_unix_ns); }
};

// Over several polls, these are means by time and these the highest values.
inline constexpr std::array kGpuSampleMeans = {
    &GpuSample::sm_clock_mhz,      &GpuSample::memory_clock_mhz,
    &GpuSample::power_w,           &GpuSample::power_limit_w,
    &GpuSample::utilization,       &GpuSample::power_cap,
    &GpuSample::thermal,           &GpuSample::hardware_slowdown,
    &GpuSample::power_brake,       &GpuSample::unusual_throttling,
    &GpuSample::other_utilization, &GpuSample::shared};
inline constexpr std::array kGpuSamplePeaks = {&GpuSample::temperature_c, &GpuSample::memory_mib,
                                               &GpuSample::other_processes,
                                               &GpuSample::other_memory_mib};

struct GpuHistory {
  std::string host;
  std::string uuid;  // as in the run's Device
  float max_sm_clock_mhz = kNotRead;
  float default_power_limit_w = kNotRead;
  std::vector<GpuSample> samples;  // oldest first; none is empty, and none overlaps the next
};

// One sample for all of these, of which there is at least one.
GpuSample merged(std::span<const GpuSample> samples);

// Merges neighbours until at most `most` are left, each spanning a like share of its age.
void coarsen(std::vector<GpuSample>& samples, size_t most);

}  // namespace gtime
