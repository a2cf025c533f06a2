#include <nlohmann/json.hpp>

#include "doctor/findings.hpp"

namespace gtime::doctor {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kSchema = 1;
constexpr std::array kVerdictNames = {"ok", "failed", "cannot_run"};

Json or_null(std::optional<int64_t> number) { return number ? Json(*number) : Json(); }

Json json_of(const DriverFacts& driver) {
  return {
      {"version", driver.version}, {"library", driver.library}, {"simulated", driver.simulated}};
}

Json json_of(const DeviceFacts& device) {
  return {{"name", device.name},
          {"architecture", device.architecture},
          {"multiprocessors", device.multiprocessors},
          {"memory_bytes", device.memory_bytes}};
}

Json json_of(const SpinClock& clock) { return {{"khz", clock.khz}, {"assumed", clock.assumed}}; }

Json json_of(const Calibration& calibration) {
  return {{"samples", calibration.samples},
          {"empty_pair_ns", calibration.empty_pair_ns},
          {"fixed_ns", calibration.fixed_ns},
          {"resolution_ns", calibration.resolution_ns}};
}

Json json_of(const ReadBack& row) {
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

Json json_of(const Latency& row) {
  return {{"case", row.test.key}, {"plain_ns", row.plain_ns}, {"shim_ns", or_null(row.shim_ns)}};
}

template <class Value>
Json array_of(const std::vector<Value>& values) {
  Json array = Json::array();
  for (const Value& value : values) array.push_back(json_of(value));
  return array;
}

}  // namespace

std::string render_json(const Findings& findings) {
  const Json json{{"schema", kSchema},
                  {"gtime_version", GTIME_VERSION},
                  {"verdict", kVerdictNames.at(static_cast<size_t>(findings.verdict))},
                  {"problems", findings.problems},
                  {"warnings", findings.warnings},
                  {"notes", findings.notes},
                  {"vendor", findings.vendor ? Json(findings.vendor->key) : Json()},
                  {"driver", findings.driver ? json_of(*findings.driver) : Json()},
                  {"devices", array_of(findings.devices)},
                  {"device", findings.device},
                  {"spin_clock", findings.spin_clock ? json_of(*findings.spin_clock) : Json()},
                  {"gpu_variables", findings.variables},
                  {"shim", findings.shim.empty() ? Json() : Json(findings.shim)},
                  {"shim_loads", findings.shim_loads},
                  {"calibration", findings.calibration ? json_of(*findings.calibration) : Json()},
                  {"kernels", array_of(findings.read_backs)},
                  {"latencies", array_of(findings.latencies)}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace gtime::doctor
