
#include "report/json.hpp"
#include "doctor/diagnosis.hpp"
#include "report/labels.hpp"

namespace gtime::doctor {
namespace {

constexpr int kSchema = 1;
constexpr std::array kVerdictNames = {"ok", "failed", "cannot_run"};

Json driver_json(const DriverInfo& driver) {
  return {
      {"version", driver.version}, {"library", driver.library}, {"simulated", driver.simulated}};
}

Json device_json(const DeviceInfo& device) {
  return {{"name", device.name},
          {"architecture", device.architecture},
          {"multiprocessors", device.multiprocessors},
          {"memory_bytes", device.memory_bytes}};
}

Json clock_json(const SpinClock& clock) { return {{"khz", clock.khz}, {"assumed", clock.assumed}}; }

Json kernel_json(const KernelCheck& row) {
  return {{"spin_ns", row.kernel.spin_ns},
          {"stream", row.kernel.busy ? "busy" : "idle"},
          {"launches", kKnownLaunches},
          {"timed", row.timed},
          {"raw_median_ns", or_null(row.raw_median_ns)},
          {"median_ns", or_null(row.median_ns)},
          {"least_ns", row.min_ns},
          {"most_ns", row.max_ns},
          {"ok", row.ok},
          {"readings_ns", row.readings_ns}};
}

Json latency_json(const Latency& row) {
  return {{"case", row.test.key}, {"plain_ns", row.plain_ns}, {"shim_ns", or_null(row.shim_ns)}};
}

Json marker_json(const MarkerTest& test) {
  Json latencies = Json::object();
  for (size_t i = 0; i < test.latencies_ns.size(); ++i)
    latencies[std::string(kLatencyCases.at(i).key)] = test.latencies_ns[i];
  return {{"method", name_of(test.method).key},
          {"default", test.is_default},
          {"problem", text_or_null(test.problem)},
          {"kernels", array_of(test.checks, kernel_json)},
          {"latencies_ns", latencies}};
}

}  // namespace

std::string render_json(const Diagnosis& diagnosis) {
  const Json json{
      {"schema", kSchema},
      {"gtime_version", GTIME_VERSION},
      {"verdict", kVerdictNames.at(static_cast<size_t>(diagnosis.verdict))},
      {"problems", diagnosis.problems},
      {"warnings", diagnosis.warnings},
      {"notes", diagnosis.notes},
      {"vendor", diagnosis.vendor ? Json(diagnosis.vendor->key) : Json()},
      {"driver", diagnosis.driver ? driver_json(*diagnosis.driver) : Json()},
      {"devices", array_of(diagnosis.devices, device_json)},
      {"device", diagnosis.device},
      {"spin_clock", diagnosis.spin_clock ? clock_json(*diagnosis.spin_clock) : Json()},
      {"gpu_variables", diagnosis.variables},
      {"shim", text_or_null(diagnosis.shim)},
      {"shim_loads", diagnosis.shim_loads},
      {"calibration", diagnosis.calibration ? calibration_json(&*diagnosis.calibration) : Json()},
      {"kernels", array_of(diagnosis.checks, kernel_json)},
      {"latencies", array_of(diagnosis.latencies, latency_json)},
      {"markers", array_of(diagnosis.markers, marker_json)}};
  return json_text(json, 2) + '\n';
}

}  // namespace gtime::doctor
