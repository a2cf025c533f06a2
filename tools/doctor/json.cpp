
#include "report/json.hpp"
#include "doctor/diagnosis.hpp"

namespace gtime::doctor {
namespace {

constexpr int kSchema = 1;
constexpr std::array kVerdictNames = {"ok", "failed", "cannot_run"};

Json driver_json(const DriverFacts& driver) {
  return {
      {"version", driver.version}, {"library", driver.library}, {"simulated", driver.simulated}};
}

Json device_json(const DeviceFacts& device) {
  return {{"name", device.name},
          {"architecture", device.architecture},
          {"multiprocessors", device.multiprocessors},
          {"memory_bytes", device.memory_bytes}};
}

Json clock_json(const SpinClock& clock) { return {{"khz", clock.khz}, {"assumed", clock.assumed}}; }

Json kernel_json(const ReadBack& row) {
  return {{"spin_ns", row.kernel.spin_ns},
          {"stream", row.kernel.busy ? "busy" : "idle"},
          {"launches", kKnownLaunches},
          {"timed", row.timed},
          {"raw_median_ns", or_null(row.raw_median_ns)},
          {"median_ns", or_null(row.median_ns)},
          {"least_ns", row.min_ns},
          {"most_ns", row.max_ns},
          {"ok", row.ok}};
}

Json latency_json(const Latency& row) {
  return {{"case", row.test.key}, {"plain_ns", row.plain_ns}, {"shim_ns", or_null(row.shim_ns)}};
}

}  // namespace

std::string render_json(const Findings& findings) {
  const Json json{
      {"schema", kSchema},
      {"gtime_version", GTIME_VERSION},
      {"verdict", kVerdictNames.at(static_cast<size_t>(findings.verdict))},
      {"problems", findings.problems},
      {"warnings", findings.warnings},
      {"notes", findings.notes},
      {"vendor", findings.vendor ? Json(findings.vendor->key) : Json()},
      {"driver", findings.driver ? driver_json(*findings.driver) : Json()},
      {"devices", array_of(findings.devices, device_json)},
      {"device", findings.device},
      {"spin_clock", findings.spin_clock ? clock_json(*findings.spin_clock) : Json()},
      {"gpu_variables", findings.variables},
      {"shim", text_or_null(findings.shim)},
      {"shim_loads", findings.shim_loads},
      {"calibration", findings.calibration ? calibration_json(&*findings.calibration) : Json()},
      {"kernels", array_of(findings.read_backs, kernel_json)},
      {"latencies", array_of(findings.latencies, latency_json)}};
  return json_text(json, 2) + '\n';
}

}  // namespace gtime::doctor
