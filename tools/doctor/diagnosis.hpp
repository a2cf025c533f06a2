#pragma once

// The checks of gtime doctor, and their results as a table or as JSON.

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "doctor/probe.hpp"
#include "record/schema/schema.hpp"
#include "report/terminal.hpp"

namespace gtime::doctor {

// The numbers are the exit statuses.
enum class Verdict { ok = 0, failed = 1, cannot_run = 2 };

// A kernel of known length, as the shim timed it.
struct KernelCheck {
  KnownKernel kernel;
  uint64_t timed = 0;
  std::optional<int64_t> median_ns, raw_median_ns;
  int64_t min_ns = 0, max_ns = 0;  // what the median may be
  bool ok = false;
  std::vector<int64_t> readings_ns;
};

struct Latency {
  LatencyCase test;
  int64_t plain_ns = 0;
  std::optional<int64_t> shim_ns;
};

// On HIP, the same tests with one kind of marker.
struct MarkerTest {
  Method method = Method::event_pair;
  bool is_default = false;
  std::vector<KernelCheck> checks;
  std::vector<int64_t> latencies_ns;  // in the order of kLatencyCases
  std::string problem;                // why both are empty
};

// What could not be found out stays empty.
struct Diagnosis {
  const Vendor* vendor = nullptr;  // none if there was a choice, and no vendor has a device
  std::optional<DriverInfo> driver;
  std::vector<DeviceInfo> devices;
  int device = 0;
  std::optional<SpinClock> spin_clock;
  Variables variables;
  std::string shim;
  bool shim_loads = false;
  std::optional<Calibration> calibration;
  std::vector<KernelCheck> checks;
  std::vector<Latency> latencies;
  std::vector<MarkerTest> markers;  // the default first
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  std::vector<std::string> problems;  // the reasons for any verdict but ok
  Verdict verdict = Verdict::ok;
};

// Changes the environment too. Tests the first of `vendors` that has a device. The timeout is for
// each probe.
Diagnosis examine(const std::vector<const Vendor*>& vendors, int device,
                  std::chrono::seconds timeout);

std::string render_table(const Diagnosis& diagnosis, const Terminal& terminal);
std::string render_json(const Diagnosis& diagnosis);

}  // namespace gtime::doctor
