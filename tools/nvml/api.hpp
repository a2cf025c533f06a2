#pragma once

// The part of NVML's binary interface that gtime uses, so that it builds without NVIDIA's header.
// tests/e2e/test_vendor_headers.py holds it against that header.

namespace gtime::nvml {

enum class Result : unsigned {
  success = 0,
  not_supported = 3,
  not_found = 6,
  insufficient_size = 7
};
enum class ClockType : unsigned { sm = 1, memory = 2 };
enum class Sensor : unsigned { gpu = 0 };

// Bits of the reasons why the clocks are held down.
inline constexpr unsigned long long kIdle = 0x1;
inline constexpr unsigned long long kPowerCap = 0x4;
inline constexpr unsigned long long kHardwareSlowdown = 0x8;
inline constexpr unsigned long long kSoftwareThermal = 0x20;
inline constexpr unsigned long long kHardwareThermal = 0x40;
inline constexpr unsigned long long kPowerBrake = 0x80;

inline constexpr unsigned long long kNotAvailable = ~0ULL;

using Handle = struct OpaqueDevice*;

struct Memory {
  unsigned long long total, free, used;
};

struct Utilization {
  unsigned gpu_percent, memory_percent;
};

struct ProcessEntry {
  unsigned pid;
  unsigned long long memory_bytes;
  unsigned gpu_instance, compute_instance;
};

struct ProcessUtilization {
  unsigned pid;
  unsigned long long at_us;
  unsigned sm_percent, memory_percent, encoder_percent, decoder_percent;
};

// clang-format off
#define GTIME_NVML_CALLS(X) \
  X(nvmlInit_v2, ()) \
  X(nvmlDeviceGetHandleByUUID, (const char*, Handle*)) \
  X(nvmlDeviceGetDeviceHandleFromMigDeviceHandle, (Handle, Handle*)) \
  X(nvmlDeviceGetClockInfo, (Handle, ClockType, unsigned*)) \
  X(nvmlDeviceGetMaxClockInfo, (Handle, ClockType, unsigned*)) \
  X(nvmlDeviceGetPowerUsage, (Handle, unsigned*)) \
  X(nvmlDeviceGetEnforcedPowerLimit, (Handle, unsigned*)) \
  X(nvmlDeviceGetPowerManagementDefaultLimit, (Handle, unsigned*)) \
  X(nvmlDeviceGetTotalEnergyConsumption, (Handle, unsigned long long*)) \
  X(nvmlDeviceGetTemperature, (Handle, Sensor, unsigned*)) \
  X(nvmlDeviceGetMemoryInfo, (Handle, Memory*)) \
  X(nvmlDeviceGetUtilizationRates, (Handle, Utilization*)) \
  X(nvmlDeviceGetCurrentClocksEventReasons, (Handle, unsigned long long*)) \
  X(nvmlDeviceGetCurrentClocksThrottleReasons, (Handle, unsigned long long*)) \
  X(nvmlDeviceGetComputeRunningProcesses_v3, (Handle, unsigned*, ProcessEntry*)) \
  X(nvmlDeviceGetMPSComputeRunningProcesses_v3, (Handle, unsigned*, ProcessEntry*)) \
  X(nvmlDeviceGetProcessUtilization, (Handle, ProcessUtilization*, unsigned*, unsigned long long))
// clang-format on

// A function that the library lacks is not supported, like one that the card lacks.
template <class Signature>
struct Call;
template <class... Parameters>
struct Call<Result(Parameters...)> {
  Result (*function)(Parameters...) = nullptr;
  Result operator()(Parameters... arguments) const {
    return function != nullptr ? function(arguments...) : Result::not_supported;
  }
};

struct Api {
#define GTIME_NVML_MEMBER(name, parameters) Call<Result parameters> name;
  GTIME_NVML_CALLS(GTIME_NVML_MEMBER)
#undef GTIME_NVML_MEMBER
};

// Loads and initialises the library, for good. False if it is not there or does not work.
bool load(Api& api);

}  // namespace gtime::nvml
