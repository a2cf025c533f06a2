#pragma once

#include <array>
#include <string>
#include <vector>

#include "config/values.hpp"
#include "doctor/backend.hpp"
#include "record/schema/schema.hpp"

namespace gtime::doctor {

struct Vendor {
  const char* key;
  const char* name;
  const char* maker;
  std::unique_ptr<Backend> (*load)();  // null if it was left out of the build
};

// In the order in which they are tried.
inline constexpr std::array<Vendor, 2> kVendors{{
    {kCudaVendor, "CUDA", "NVIDIA", GTIME_CUDA ? load_cuda_backend : nullptr},
    {kHipVendor, "HIP", "AMD", GTIME_HIP ? load_hip_backend : nullptr},
}};

inline std::vector<const Vendor*> built_in_vendors() {
  std::vector<const Vendor*> vendors;
  for (const Vendor& vendor : kVendors) {
    if (vendor.load != nullptr) vendors.push_back(&vendor);
  }
  return vendors;
}

inline const Vendor& parse_vendor(std::string_view text) {
  const Vendor& vendor = kVendors.at(parse_choice(text, {kVendors[0].key, kVendors[1].key}));
  if (vendor.load != nullptr) return vendor;
  const std::string name = vendor.name;
  throw BadSetting(name + " was left out of this build of gtime; build it with -DGTIME_" + name +
                   "=ON");
}

}  // namespace gtime::doctor
