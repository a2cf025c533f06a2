#include "report/json.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <cmath>

#include "analysis/load/gpus.hpp"
#include "names/demangle.hpp"
#include "record/schema/whole_reason.hpp"
#include "report/findings.hpp"
#include "report/footer.hpp"
#include "report/gpu_metrics.hpp"
#include "report/labels.hpp"
#include "report/steps.hpp"
#include "report/work.hpp"

namespace gtime {
namespace {

void add_counts(Json& object, const Counts& counts) {
  object["launches"] = counts.launches;
  object["launches_lower_bound"] = counts.is_lower_bound;
  object["timed"] = counts.timed;
  object["excluded"] = counts.untimed.excluded();
  object["sampled_out"] = counts.untimed.sampled_out();
  object["lost"] = counts.untimed.lost();
  object["pending"] = counts.pending;
  Json& untimed = object["untimed"] = Json::object();
  for (const Reason reason : counts.untimed.reasons()) {
    untimed[std::string(describe(reason).key)] = counts.untimed[reason];
  }
  Json& methods = object["methods"] = Json::object();
  for (size_t i = 0; i < kMethodCount; ++i) {
    if (counts.methods[i] > 0) methods[name_of(static_cast<Method>(i)).key] = counts.methods[i];
  }
}

void add_total(Json& object, const std::optional<Times>& known) {
  const Times times = known.value_or(Times());
  object["total_ns"] = known ? whole_ns(times.total_ns) : Json();
  object["estimated"] = times.estimated;
  object["lower_bound"] = times.is_lower_bound;
  object["total_ci95_ns"] = whole_ns(times.total_ci95_ns);
  object["reading_error_ns"] = known ? whole_ns(times.reading_error_ns) : Json();
  object["concurrent_ns"] = known ? whole_ns(times.concurrent_ns) : Json();
}

void add_times(Json& object, const std::optional<Times>& known) {
  add_total(object, known);
  const Times times = known.value_or(Times());
  object["mean_ns"] = known ? whole_ns(times.mean_ns) : Json();
  object["median_ns"] = whole_ns(times.median_ns);
  object["p99_ns"] = whole_ns(times.p99_ns);
  object["min_ns"] = whole_ns(times.min_ns);
  object["max_ns"] = whole_ns(times.max_ns);
  object["stddev_ns"] = whole_ns(times.stddev_ns);
  object["below_resolution"] = times.below_resolution;
}

void add_per_step(Json& object, const ReportLine& line) {
  object["per_step_ns"] = line.per_step && line.times ? whole_ns(line.per_step->ns) : Json();
  object["launches_per_step"] = line.per_step ? rounded(line.per_step->launches) : Json();
}

void add_latency(Json& object, const LaunchLatency& latency) {
  const auto add = [&](const std::string& name, const MeanAndMax& times) {
    object[name + "_mean_ns"] = times.weight > 0 ? whole_ns(times.mean_ns()) : Json();
    object[name + "_max_ns"] = times.weight > 0 ? Json(times.max_ns) : Json();
  };
  add("call", latency.calls);
  add("delay", latency.delays);
  object["call_total_ns"] = latency.calls.weight > 0 ? whole_ns(latency.calls.sum_ns) : Json();
  object["load_ns"] = latency.load_ns;
  object["programmatic"] = latency.programmatic;
}

Json overhead_json(const std::optional<Slowdown>& slowdown) {
  if (!slowdown) return nullptr;
  return {{"estimated_slowdown", std::round(slowdown->fraction * 1e5) / 1e5},
          {"lower_bound", slowdown->is_lower_bound},
          {"cost_ns", slowdown->overhead.cost_ns},
          {"active_ns", slowdown->overhead.active_ns},
          {"overlap_ns", slowdown->overhead.overlap_ns},
          {"leaves_out_overlap", slowdown->overhead.leaves_out_overlap}};
}

Json shape_json(const std::optional<Shape>& shape) {
  if (!shape) return nullptr;
  return {{"grid", shape->grid},
          {"block", shape->block[0] != 0 ? Json(shape->block) : Json()},
          {"shared_bytes", shape->shared_bytes}};
}

Json kernel_identity(const ReportLine& line) {
  return {{"name", line.name}, {"mangled", line.mangled}, {"kind", kind_key(line.kind)}};
}

Json transfer_shape_json(const std::optional<Shape>& shape) {
  if (!shape) return nullptr;
  const TransferShape size(*shape);
  return {{"min_bytes", size.min_bytes},
          {"max_bytes", size.min_bytes + (size.min_bytes - 1)},
          {"may_wait", size.may_wait}};
}

Json line_json(const ReportLine& line, const Summary& summary, const View& view) {
  Json object = kernel_identity(line);
  if (view.by.contains(Dimension::shape)) {
    object["shape"] =
        is_transfer(line.kind) ? transfer_shape_json(line.shape) : shape_json(line.shape);
  }
  if (view.by.contains(Dimension::variant))
    object["variant"] = line.variant != 0 ? Json(line.variant) : Json();
  if (view.by.contains(Dimension::stream)) object["stream"] = stream_json(line.stream);
  if (view.by.contains(Dimension::device)) object["device"] = gpu_identity(line.gpu);
  if (view.by.contains(Dimension::graph)) object["graph"] = text_or_null(line.graph);
  if (view.by.contains(Dimension::rank)) object["rank"] = line.rank >= 0 ? Json(line.rank) : Json();
  if (line.origin) add_origin(object, summary, *line.origin, view);
  if (line.process != nullptr) object["process"] = process_identity(*line.process);
  add_counts(object, line.counts);
  add_times(object, line.times);
  add_latency(object, line.latency);
  add_per_step(object, line);
  return object;
}

void add_kernel_keys(Json& object, const ReportLine& line) {
  object["flops"] = amount_json(line.work.flops);
  Json& resources = object["resources"];
  if (!line.resources) return;
  resources = {{"registers", line.resources->most.registers},
               {"static_shared_bytes", line.resources->most.static_shared_bytes},
               {"local_bytes", line.resources->most.local_bytes},
               {"vary", line.resources->vary}};
}

void add_graph_keys(Json& object, const ReportLine& line) {
  object["instrumented"] = line.replays.instrumented;
  object["kernel_launches"] = std::llround(line.replays.kernel_launches);
  object["kernel_launches_lower_bound"] = line.replays.has_uncounted;
  object["changed_before_sample"] = line.replays.has_changed_before_sample;
  object["whole_reason"] = text_or_null(line.replays.whole_reason);
  object["whole_explanation"] = text_or_null(explain_whole(line.replays.whole_reason));
}

void add_transfer_keys(Json& object, const ReportLine& line) {
  object["direction"] = text_or_null(line.transfer->direction);
  object["source"] = text_or_null(line.transfer->source);
  object["destination"] = text_or_null(line.transfer->destination);
  object["bytes"] = line.bytes;
  const std::optional<double> speed = line.gb_per_s();
  object["gb_per_s"] = speed ? Json(std::round(*speed * 1e6) / 1e6) : Json();
}

void add_utilization(Json& object, const Utilization& use) {
  Json gaps = Json::array();
  for (const IdleGap& gap : use.longest_gaps) {
    gaps.push_back(
        {{"ns", gap.ns}, {"at_ns", gap.at_ns}, {"ended_by", demangle(gap.ended_by.second)}});
  }
  object.update(Json{{"busy_ns", whole_ns(use.busy_ns)},
                     {"estimated", use.estimated},
                     {"busy_at_least_ns", whole_ns(use.busy_at_least_ns)},
                     {"busy_at_most_ns", whole_ns(use.busy_at_most_ns)},
                     {"span_ns", whole_ns(use.span_ns)},
                     {"idle_ns", whole_ns(use.idle_ns())},
                     {"longest_gaps", use.span_ns ? gaps : Json()}});
}

Json utilization_json(const DeviceUtilization& device) {
  Json object = {{"device", gpu_identity(device.gpu)}};
  add_utilization(object, device.whole);
  for (const Utilization& use : device.by_process) {
    add_utilization(
        object["processes"].emplace_back(Json{{"process", process_identity(*use.process)}}), use);
  }
  return object;
}

Json gpu_json(const Run& run, const Gpu& gpu) {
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
                     {"corrections_fitted", has_fit(device.vendor) && !has_measured_cost(gpu)},
                     {"calibration", calibration_json(gpu.calibration)},
                     {"metrics", gpu_metrics_json(run, gpu)}});
  return object;
}

Json process_json(const Process& process) {
  const ProcessInfo& info = process.info;
  Json libraries = Json::array();
  for (const Library& library : info.libraries) {
    libraries.push_back({{"file", library.file}, {"size_bytes", library.size_bytes}});
  }
  Json object = process_identity(process);
  object.update(Json{{"job", text_or_null(info.job)},
                     {"state", name_of(process.state)},
                     {"paused", process.record.status.paused},
                     {"began_late", info.began_late},
                     {"last_write", iso_time(process.record.status.at_unix_ns)},
                     {"command", info.command},
                     {"first_launch", iso_time(info.started_unix_ns)},
                     {"settings", info.settings},
                     {"gpu_variables", info.gpu_variables},
                     {"libraries", libraries}});
  return object;
}

Json run_json(const Run& run) {
  const bool signalled = run.end && run.end->signal != 0;
  return {{"id", run.info.id},
          {"folder", run.folders.front().native()},
          {"folders", std::vector<std::string>(run.folders.begin(), run.folders.end())},
          {"gtime_version", run.info.gtime_version},
          {"command", run.info.command},
          {"host", run.info.root.host},
          {"started", iso_time(run.info.started_unix_ns)},
          {"wall_ns", run.wall_ns > 0 ? Json(run.wall_ns) : Json()},
          {"exit_code",
           run.end && !signalled && !run.info.is_attached ? Json(run.end->exit_code) : Json()},
          {"signal", signalled ? Json(run.end->signal) : Json()},
          {"paused", run.paused},
          {"attached", run.info.is_attached},
          {"began_late", run.began_late()},
          {"settings", run.info.settings},
          {"simulated", is_simulated(run)}};
}

Json period_json(const std::optional<UnixPeriod>& period) {
  if (!period) return nullptr;
  return {{"from", iso_time(period->from_ns)},
          {"to", iso_time(period->to_ns)},
          {"ns", whole_ns(period->ns())}};
}

}  // namespace

const char* kind_key(WorkKind kind) {
  if (is_transfer(kind)) return kind == WorkKind::copy ? "copy" : "memset";
  return kind == WorkKind::graph ? "graph" : "kernel";
}

Json subtotal_json(const ReportLine& line) {
  Json object;
  add_counts(object, line.counts);
  add_total(object, line.times);
  add_per_step(object, line);
  return object;
}

Json transfer_subtotal_json(const ReportLine& line) {
  Json object = subtotal_json(line);
  object["bytes"] = line.bytes;
  return object;
}

Json report_json(const Run& run, const Summary& summary, const View& view) {
  std::vector<std::string> warnings = summary.warnings;
  warnings.insert(warnings.end(), summary.slight_warnings.begin(), summary.slight_warnings.end());
  Json report = {{"schema", kReportSchema},
                 {"state", name_of(run.state)},
                 {"complete", run.complete},
                 {"missing", run.missing},
                 {"warnings", warnings},
                 {"notes", accuracy_notes(run)},
                 {"steps", steps_json(run)},
                 {"busy", busy_json(run)},
                 {"findings", array_of(summary.findings, finding_json)},
                 {"incidents", incidents_json(run)},
                 {"ranks", ranks_json(summary.ranks)},
                 {"last", period_json(run.last)},
                 {"steady", run.is_steady},
                 {"run", run_json(run)},
                 {"devices", array_of(gpus_of(run), std::bind_front(gpu_json, std::cref(run)))},
                 {"processes", array_of(run.processes, process_json)}};
  add_counts(report, summary.counts);
  report["kernel_launches"] = summary.kernel_launches;
  report["total_ns"] = whole_ns(summary.total_ns);
  report["estimated"] = summary.is_estimated();
  report["lower_bound"] = summary.lower_bound;
  report["total_ci95_ns"] = whole_ns(summary.total_ci95_ns);
  report["reading_error_ns"] = summary.total_ns ? whole_ns(summary.reading_error_ns) : Json();
  report["concurrent_ns"] = summary.total_ns ? whole_ns(summary.concurrent_ns) : Json();
  add_work(report, summary.work);
  add_step_work(report["steps"], summary.work);
  report["raw"] = view.raw;
  add_latency(report, summary.latency);
  report["overhead"] = overhead_json(summary.slowdown);
  const auto lines_json = [&](std::span<const ReportLine> lines, const auto& add_keys) {
    Json array = Json::array();
    for (const ReportLine& line : lines)
      add_keys(array.emplace_back(line_json(line, summary, view)), line);
    return array;
  };
  const size_t shown = std::min(summary.lines.size(), view.top.value_or(SIZE_MAX));
  report["kernels"] = lines_json(std::span(summary.lines).first(shown), add_kernel_keys);
  report["kernels_omitted"] = summary.lines.size() - shown;
  report["graphs"] = lines_json(summary.graphs, add_graph_keys);
  report["filtered_kernels"] = array_of(summary.filtered, [](const ReportLine& line) {
    Json object = kernel_identity(line);
    object["launches"] = line.counts.launches;
    object["launches_lower_bound"] = line.counts.is_lower_bound;
    return object;
  });
  report["copies"] = lines_json(summary.transfers, add_transfer_keys);
  report["copy_totals"] = transfer_subtotal_json(summary.all_transfers);
  report["waits"] = waits_json(run);
  report["activity"] = array_of(summary.utilizations, utilization_json);
  add_origin_lists(report, summary, view);
  if (needs_stacks(view.by)) report["sites_sampled"] = run.has_sampled_origins;
  return report;
}

Json site_json(const CallSite& site, const std::string& text) {
  if (site == CallSite()) return nullptr;
  return {{"text", text},
          {"language", site.language == CallSite::Language::python ? "python" : "native"},
          {"function", text_or_null(site.function)},
          {"file", text_or_null(site.file)},
          {"line", site.line != 0 ? Json(site.line) : Json()},
          {"module", text_or_null(site.module)},
          {"offset", or_null(site.offset)},
          {"lacks_python_frame", site.lacks_python_frame}};
}

Json iso_time(int64_t unix_ns) {
  if (unix_ns <= 0) return nullptr;
  const std::time_t seconds = unix_ns / 1'000'000'000;
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:03}Z", fmt::gmtime(seconds),
                     unix_ns / 1'000'000 % 1000);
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
  const ProcessInfo& info = process.info;
  return {{"id", process.record.file.stem().native()},
          {"host", info.identity.host},
          {"pid", info.identity.pid},
          {"rank", info.rank >= 0 ? Json(info.rank) : Json()}};
}

Json whole_ns(std::optional<double> ns) { return ns ? Json(std::llround(*ns)) : Json(); }

Json rounded(double value) { return std::round(value * 1e4) / 1e4; }

Json text_or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json calibration_json(const Calibration* calibration) {
  if (calibration == nullptr) return nullptr;
  return {{"samples", calibration->samples},
          {"empty_pair_ns", calibration->empty_pair_ns},
          {"fixed_ns", calibration->fixed_ns},
          {"resolution_ns", calibration->resolution_ns},
          {"measured", calibration->is_measured},
          {"stamp_ns", calibration->stamp_ns != 0 ? Json(calibration->stamp_ns) : Json()},
          {"no_stamps", text_or_null(calibration->no_stamps)}};
}

}  // namespace gtime
