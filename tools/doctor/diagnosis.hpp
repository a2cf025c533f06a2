#pragma once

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

// A known kernel as the shim read it.
struct ReadBack {
  KnownKernel kernel;
  uint64_t timed = 0;
  std::optional<int64_t> median_ns, raw_median_ns;
  int64_t min_ns = 0, max_ns = 0;  // what the median may be
  bool ok = false;
};

struct Latency {
  LatencyCase test;
  int64_t plain_ns = 0;
  std::optional<int64_t> shim_ns;
};

// What could not be found out stays empty.
struct Findings {
  const Vendor* vendor = nullptr;  // none if there was a choice, and no vendor has a device
  std::optional<DriverFacts> driver;
  std::vector<DeviceFacts> devices;
  int device = 0;
  std::optional<SpinClock> spin_clock;
  Variables variables;
  std::string shim;
  bool shim_loads = false;
  std::optional<Calibration> calibration;
  std::vector<ReadBack> read_backs;
  std::vector<Latency> latencies;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  std::vector<std::string> problems;  // the reasons for any verdict but ok
  Verdict verdict = Verdict::ok;
};

// Takes gtime's own variables and preload out of this process's environment.
void forget_enclosing_run();
// Changes the environment too. Tests the first of `vendors` that has a device. The timeout is for
// each probe.
Findings examine(const std::vector<const Vendor*>& vendors, int device,
                 std::chrono::seconds timeout);

std::string render_table(const Findings& findings, const Terminal& terminal);
std::string render_json(const Findings& findings);

}  // namespace gtime::doctor
