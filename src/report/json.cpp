#include "report/json.hpp"

#include <fmt/chrono.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "analysis/corrections.hpp"
#include "record/whole_reason.hpp"

namespace gtime {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kSchema = 1;

Json whole_ns(std::optional<double> ns) { return ns ? Json(std::llround(*ns)) : Json(); }

Json text_or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

Json iso_time(int64_t unix_ns) {
  if (unix_ns <= 0) return nullptr;
  const std::time_t seconds = unix_ns / 1'000'000'000;
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:03}Z", fmt::gmtime(seconds),
                     unix_ns / 1'000'000 % 1000);
}

void add_counts(Json& object, const Counts& counts) {
  object["launches"] = counts.launches;
  object["timed"] = counts.timed;
  object["excluded"] = counts.untimed.excluded();
  object["sampled_out"] = counts.untimed.sampled_out();
  object["lost"] = counts.untimed.lost();
  object["pending"] = counts.pending;
  Json& untimed = object["untimed"] = Json::object();
  for (const Reason reason : counts.untimed.reasons()) {
    untimed[std::string(describe(reason).key)] = counts.untimed[reason];
  }
}

void add_times(Json& object, const std::optional<Times>& known) {
  const Times times = known.value_or(Times());
  object["total_ns"] = known ? whole_ns(times.total_ns) : Json();
  object["estimated"] = times.estimated;
  object["total_ci95_ns"] = whole_ns(times.total_ci95_ns);
  object["mean_ns"] = known ? whole_ns(times.mean_ns) : Json();
  object["median_ns"] = whole_ns(times.median_ns);
  object["p99_ns"] = whole_ns(times.p99_ns);
  object["min_ns"] = whole_ns(times.min_ns);
  object["max_ns"] = whole_ns(times.max_ns);
  object["below_resolution"] = times.below_resolution;
}

void add_launching(Json& object, const Launching& launching) {
  const auto add = [&](const std::string& name, const Extent& extent) {
    object[name + "_mean_ns"] = extent.weight > 0 ? whole_ns(extent.mean_ns()) : Json();
    object[name + "_max_ns"] = extent.weight > 0 ? Json(extent.max_ns) : Json();
  };
  add("call", launching.calls);
  add("delay", launching.delays);
  object["load_ns"] = launching.load_ns;
  object["programmatic"] = launching.programmatic;
}

Json overhead_json(const std::optional<Slowdown>& slowdown) {
  if (!slowdown) return nullptr;
  return {{"estimated_slowdown", std::round(slowdown->fraction * 1e5) / 1e5},
          {"cost_ns", slowdown->overhead.cost_ns},
          {"active_ns", slowdown->overhead.active_ns},
          {"overlap_ns", slowdown->overhead.overlap_ns},
          {"leaves_out_overlap", slowdown->overhead.leaves_out_overlap}};
}

Json calibration_json(const Calibration* calibration) {
  if (calibration == nullptr) return nullptr;
  return {{"samples", calibration->samples},
          {"empty_pair_ns", calibration->empty_pair_ns},
          {"fixed_ns", calibration->fixed_ns},
          {"resolution_ns", calibration->resolution_ns}};
}

Json shape_json(const std::optional<Shape>& shape) {
  if (!shape) return nullptr;
  return {{"grid", shape->grid},
          {"block", shape->block[0] != 0 ? Json(shape->block) : Json()},
          {"shared_bytes", shape->shared_bytes}};
}

Json stream_json(const Stream* stream) {
  if (stream == nullptr) return nullptr;
  const char* kind = stream->kind == StreamKind::created  ? "created"
                     : stream->kind == StreamKind::legacy ? "legacy"
                                                          : "per_thread";
  return {{"id", stream->id}, {"kind", kind}, {"driver_id", stream->driver_id}};
}

Json gpu_identity(const Gpu& gpu) {
  if (gpu.device == nullptr) return nullptr;
  return {{"host", gpu.host}, {"uuid", gpu.device->uuid}, {"index", gpu.device->ordinal}};
}

Json process_identity(const Process& process) {
  const ProcessFacts& facts = process.facts;
  return {{"id", process.record.file.stem().native()},
          {"host", facts.identity.host},
          {"pid", facts.identity.pid},
          {"rank", facts.rank >= 0 ? Json(facts.rank) : Json()}};
}

Json kernel_identity(const Line& line) {
  return {{"name", line.name},
          {"mangled", line.mangled},
          {"kind", line.kind == WorkKind::graph ? "graph" : "kernel"}};
}

Json line_json(const Line& line, const View& view) {
  Json object = kernel_identity(line);
  if (view.by.contains(Dimension::shape)) object["shape"] = shape_json(line.shape);
  if (view.by.contains(Dimension::stream)) object["stream"] = stream_json(line.stream);
  if (view.by.contains(Dimension::device)) object["device"] = gpu_identity(line.gpu);
  if (view.by.contains(Dimension::graph)) object["graph"] = text_or_null(line.graph);
  if (line.process != nullptr) object["process"] = process_identity(*line.process);
  add_counts(object, line.counts);
  add_times(object, line.times);
  add_launching(object, line.launching);
  return object;
}

Json graph_json(const Line& line, const View& view) {
  const Replays& replays = line.replays;
  Json object = line_json(line, view);
  object["instrumented"] = replays.instrumented;
  object["kernel_launches"] = std::llround(replays.kernel_launches);
  object["whole_reason"] = text_or_null(replays.whole_reason);
  object["whole_explanation"] = text_or_null(explain_whole(replays.whole_reason));
  return object;
}

Json gpu_json(const Gpu& gpu) {
  const Device& device = *gpu.device;
  Json object = gpu_identity(gpu);
  object.update(Json{{"name", device.name},
                     {"vendor", device.vendor},
                     {"architecture", device.architecture},
                     {"multiprocessors", device.multiprocessors},
                     {"memory_bytes", device.memory_bytes},
                     {"driver_version", device.driver_version},
                     {"simulated", device.simulated},
                     {"corrections", applied_corrections(gpu)},
                     {"corrections_fitted", has_fit(device.vendor)},
                     {"calibration", calibration_json(gpu.calibration)}});
  return object;
}

Json process_json(const Process& process) {
  const ProcessFacts& facts = process.facts;
  Json libraries = Json::array();
  for (const Library& library : facts.libraries) {
    libraries.push_back({{"file", library.file}, {"size_bytes", library.size_bytes}});
  }
  Json object = process_identity(process);
  object.update(Json{{"job", text_or_null(facts.job)},
                     {"state", name_of(process.state)},
                     {"command", facts.command},
                     {"first_launch", iso_time(facts.started_unix_ns)},
                     {"settings", facts.settings},
                     {"gpu_variables", facts.gpu_variables},
                     {"libraries", libraries}});
  return object;
}

Json run_json(const Run& run, bool simulated) {
  const bool signalled = run.end && run.end->signal != 0;
  return {{"id", run.facts.id},
          {"folder", run.folder.native()},
          {"gtime_version", run.facts.gtime_version},
          {"command", run.facts.command},
          {"host", run.facts.root.host},
          {"started", iso_time(run.facts.started_unix_ns)},
          {"wall_ns", run.wall_ns > 0 ? Json(run.wall_ns) : Json()},
          {"exit_code", run.end && !signalled ? Json(run.end->exit_code) : Json()},
          {"signal", signalled ? Json(run.end->signal) : Json()},
          {"settings", run.facts.settings},
          {"simulated", simulated}};
}

template <class Items, class Convert>
Json array_of(const Items& items, const Convert& convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

}  // namespace

std::string render_json(const Run& run, const Summary& summary, const View& view) {
  const std::vector<Gpu> gpus = gpus_of(run);
  const bool simulated =
      std::ranges::any_of(gpus, [](const Gpu& gpu) { return gpu.device->simulated; });
  std::vector<std::string> warnings = summary.warnings;
  warnings.insert(warnings.end(), summary.slight_warnings.begin(), summary.slight_warnings.end());
  Json report = {{"schema", kSchema},
                 {"state", name_of(run.state)},
                 {"complete", run.complete},
                 {"warnings", warnings},
                 {"notes", accuracy_notes(run)},
                 {"run", run_json(run, simulated)},
                 {"devices", array_of(gpus, gpu_json)},
                 {"processes", array_of(run.processes, process_json)}};
  add_counts(report, summary.counts);
  report["total_ns"] = whole_ns(summary.total_ns);
  report["estimated"] = summary.is_estimated();
  report["total_ci95_ns"] = whole_ns(summary.total_ci95_ns);
  report["raw"] = view.raw;
  add_launching(report, summary.launching);
  report["overhead"] = overhead_json(summary.slowdown);
  const size_t shown = std::min(summary.lines.size(), view.top.value_or(SIZE_MAX));
  report["kernels"] = array_of(std::span(summary.lines).first(shown),
                               [&](const Line& line) { return line_json(line, view); });
  report["kernels_omitted"] = summary.lines.size() - shown;
  report["graphs"] =
      array_of(summary.graphs, [&](const Line& line) { return graph_json(line, view); });
  report["filtered_kernels"] = array_of(summary.filtered, [](const Line& line) {
    Json object = kernel_identity(line);
    object["launches"] = line.counts.launches;
    return object;
  });
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace gtime
