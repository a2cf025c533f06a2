#pragma once

#include <optional>

#include "nvml/api.hpp"
#include "record/schema/gpu_sample.hpp"

namespace gtime::nvml {

inline constexpr float kBytesPerMib = 1 << 20;

// Reads one GPU through NVML. Of a MIG instance it reads its own memory and processes, and the rest
// of the card that it is on.
class Card {
 public:
  // No value if NVML does not know the GPU that CUDA calls `uuid`.
  static std::optional<Card> find(const Api& api, const std::string& uuid);

  float max_sm_clock_mhz() const { return max_sm_clock_mhz_; }
  float default_power_limit_w() const { return default_power_limit_w_; }

  // The values that take microseconds to read: all but the energy and the processes.
  GpuSample read() const;
  // Since the last call that gave a value; the first gives 0.
  double take_energy_j();
  // Those with a compute context. Empty if NVML does not say.
  std::vector<ProcessEntry> processes() const;
  // Since the last call, or since the card was found.
  std::vector<ProcessUtilization> take_utilization();

 private:
  Card(const Api& api, Handle instance, Handle whole);
  void read_throttling(GpuSample& sample) const;

  const Api* api_;
  Handle instance_;
  Handle whole_;
  float max_sm_clock_mhz_;
  float default_power_limit_w_;
  std::optional<unsigned long long> energy_mj_;
  unsigned long long utilization_until_us_;
};

}  // namespace gtime::nvml
