#pragma once

// The probe is the part of gtime doctor that uses the GPU. It runs as a child process, with and
// without the shim, so that neither a crash nor a hang of the driver reaches the doctor.

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "doctor/backend.hpp"

namespace gtime::doctor {

struct KnownKernel {
  std::string_view name;
  int64_t spin_ns;
  bool busy;  // queued behind other work; else each launch finds its stream idle
};
inline constexpr std::array<KnownKernel, 6> kKnownKernels{{
    {"idle_10us", 10'000, false},
    {"busy_10us", 10'000, true},
    {"idle_100us", 100'000, false},
    {"busy_100us", 100'000, true},
    {"idle_1ms", 1'000'000, false},
    {"busy_1ms", 1'000'000, true},
}};
inline constexpr uint64_t kKnownLaunches = 51;

enum class Wait { each, end, none };

struct LatencyCase {
  std::string_view key;
  std::string_view label;
  StreamChoice stream;
  Wait wait;
  bool once = false;  // a single launch; else the median of many batches
};
// What this case takes without the shim is no less than an empty kernel takes of its stream.
inline constexpr std::string_view kBackToBackCase = "created_wait_end";
inline constexpr std::array<LatencyCase, 8> kLatencyCases{{
    {"first", "First launch", StreamChoice::null, Wait::none, true},
    {"second", "Second launch", StreamChoice::null, Wait::none, true},
    {"null_wait_each", "Null stream, wait after each", StreamChoice::null, Wait::each},
    {"null_wait_end", "Null stream, wait at the end", StreamChoice::null, Wait::end},
    {"null_no_wait", "Null stream, no wait", StreamChoice::null, Wait::none},
    {"created_wait_each", "Created stream, wait after each", StreamChoice::created, Wait::each},
    {kBackToBackCase, "Created stream, wait at the end", StreamChoice::created, Wait::end},
    {"created_no_wait", "Created stream, no wait", StreamChoice::created, Wait::none},
}};

// The probe's tasks: see that the shim is loaded; list the devices; measure latencies too; run the
// known kernels too.
inline constexpr const char* kLoadTask = "load";
inline constexpr const char* kDevicesTask = "devices";
inline constexpr const char* kLatencyTask = "latency";
inline constexpr const char* kFullTask = "full";

// gtime doctor-probe TASK VENDOR DEVICE
inline constexpr const char* kProbeCommand = "doctor-probe";
int run_probe(const std::vector<std::string>& arguments);

// As much as the probe got to.
struct ProbeResult {
  std::optional<DriverInfo> driver;
  std::vector<DeviceInfo> devices;
  std::optional<SpinClock> spin_clock;
  std::vector<int64_t> latencies_ns;  // in the order of kLatencyCases
  bool was_compiling = false;         // its kernels, when it ended
  std::string error;
};
ProbeResult parse_probe_output(std::string_view output);

// The values must not be empty.
int64_t median(std::vector<int64_t> values);

}  // namespace gtime::doctor
