#include "analysis/corrections.hpp"

#include <algorithm>

namespace gtime {

bool has_fit(std::string_view vendor) { return vendor == kCudaVendor; }

std::vector<std::string> applied_corrections(const Gpu& gpu) {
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
  const auto is_hip = [](const Gpu& gpu) { return gpu.device->vendor == kHipVendor; };
  if (std::ranges::none_of(gpus_of(run), is_hip)) return {};
  return {"gtime's accuracy has not yet been checked on AMD hardware; gtime doctor checks a card"};
}

}  // namespace gtime
