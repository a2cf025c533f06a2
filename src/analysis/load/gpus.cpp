#include "analysis/load/gpus.hpp"

#include <algorithm>

namespace gtime {

std::vector<Gpu> gpus_of(const Run& run) {
  std::map<std::pair<std::string_view, std::string_view>, Gpu> distinct;
  for (const Process& process : run.processes) {
    const std::string& host = process.info.identity.host;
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

bool is_hip(const Gpu& gpu) { return gpu.device->vendor == kHipVendor; }

bool is_simulated(const Run& run) {
  return std::ranges::any_of(gpus_of(run), [](const Gpu& gpu) { return gpu.device->simulated; });
}

const Calibration* calibration_of(const Process& process, const Device* device) {
  return device != nullptr ? find_by_id(process.record.status.calibrations, device->id) : nullptr;
}

bool has_fit(std::string_view vendor) { return vendor == kCudaVendor; }

bool has_measured_cost(const Gpu& gpu) {
  return gpu.calibration != nullptr && gpu.calibration->is_measured;
}

std::vector<std::string> applied_corrections(const Gpu& gpu) {
  // It has had only the runtime's timestamps.
  if (!has_fit(gpu.device->vendor) && gpu.calibration == nullptr) return {};
  std::vector<std::string> corrections = gpu.device->corrections;
  const bool has_fixed_cost = gpu.calibration != nullptr && gpu.calibration->samples > 0 &&
                              std::ranges::count(corrections, kBlockingCall) == 0;
  if (!has_fit(gpu.device->vendor) && !has_fixed_cost) std::erase(corrections, kFixedCost);
  return corrections;
}

bool applies(const Gpu& gpu, std::string_view correction) {
  return std::ranges::count(applied_corrections(gpu), correction) > 0;
}

std::vector<std::string> accuracy_notes(const Run& run) {
  std::vector<std::string> notes;
  if (std::ranges::any_of(gpus_of(run), is_hip)) {
    notes.emplace_back(
        "gtime's accuracy has not yet been checked on AMD hardware; gtime doctor checks a card");
  }
  if (run.began_late()) {
    notes.emplace_back(
        "gtime began late: it times graphs whole, short kernels less truly, and may miss launches");
  }
  return notes;
}

}  // namespace gtime
