#pragma once

// What gtime doctor needs of CUDA or HIP to run its test kernels.

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/values.hpp"
#include "record/schema/schema.hpp"

namespace gtime::doctor {

struct DriverInfo {
  std::string version;
  std::string library;
  bool simulated = false;
};

struct DeviceInfo {
  std::string name;
  std::string architecture;
  uint64_t multiprocessors = 0;
  uint64_t memory_bytes = 0;
};

// The clock that the kernels spin on, where it does not count nanoseconds.
struct SpinClock {
  uint64_t khz = 0;
  bool assumed = false;
};

enum class StreamChoice { null, created };

// Everything throws std::runtime_error, with a message for the user. The driver frees it all when
// the process ends.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual DriverInfo driver() const = 0;
  // Starts the driver. Finds at least one.
  virtual std::vector<DeviceInfo> find_devices() = 0;
  // Loads a spinning kernel of each name, and returns their clock unless that counts nanoseconds.
  // `launch` takes a position in the list.
  virtual std::optional<SpinClock> open(int device, const std::vector<std::string>& kernels) = 0;
  virtual void launch(size_t kernel, uint64_t spin_ns, StreamChoice stream) = 0;
  virtual void wait(StreamChoice stream) = 0;
};

std::unique_ptr<Backend> load_cuda_backend();
std::unique_ptr<Backend> load_hip_backend();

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
