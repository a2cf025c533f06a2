// The columns of a report's tables. Some are there only if a line that is shown calls for them.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "report/footer.hpp"
#include "report/text_table.hpp"
#include "report/units.hpp"
#include "report/work.hpp"

namespace gtime {
namespace {

constexpr const char* kUnknown = "-";

std::string format_dimensions(const std::array<uint32_t, 3>& size) {
  if (size[0] == 0) return kUnknown;
  const size_t used = size[2] != 1 ? 3 : size[1] != 1 ? 2 : 1;
  return fmt::format("{}", fmt::join(size.begin(), size.begin() + used, "x"));
}

std::string format_stream(const ReportLine& line) {
  if (line.stream == nullptr) return "other";
  if (line.stream->kind == StreamKind::created) return std::to_string(line.stream->id);
  const bool legacy = line.stream->kind == StreamKind::legacy;
  return fmt::format("{} {}", legacy ? "default" : "per-thread", line.stream->id);
}

template <class Field>
auto time_cell(Field Times::*field) {
  return [field](const ReportLine& line) -> std::string {
    const std::optional<double> ns =
        line.times ? std::optional<double>((*line.times).*field) : std::nullopt;
    return ns ? format_duration(*ns) : kUnknown;
  };
}

std::string format_total(const ReportLine& line) {
  return estimate_mark(line) + time_cell(&Times::total_ns)(line);
}

std::string format_interval(const ReportLine& line) {
  if (!line.times || line.times->is_lower_bound) return kUnknown;
  const Times& times = *line.times;
  if (!times.estimated && !times.has_noticeable_error())
    return times.reading_error_ns == 0 ? "exact" : "";
  return format_margin(times.total_ci95_ns, times.total_ns).value_or(kUnknown);
}

std::string format_launches(const ReportLine& line) {
  return at_least_mark(line.counts.is_lower_bound) + format_count(line.counts.launches);
}

Column share_column(double total_ns) {
  const auto share = [total_ns](const ReportLine& line) {
    return line.times && total_ns > 0 ? format_share(line.times->total_ns / total_ns) : kUnknown;
  };
  return {"Share", share, true};
}

void add_time_columns(std::vector<Column>& columns, std::span<const ReportLine> lines,
                      const char* count_title) {
  columns.push_back({"Total", format_total, true});
  const auto any_line = [&](uint64_t (ReasonCounts::*count)() const) {
    return std::ranges::any_of(
        lines, [&](const ReportLine& line) { return (line.counts.untimed.*count)() > 0; });
  };
  if (std::ranges::any_of(lines, calls_for_interval))
    columns.push_back({"95% ±", format_interval, true});
  columns.push_back({count_title, format_launches, true});
  // Without it, the total would not seem to follow from the mean.
  if (any_line(&ReasonCounts::sampled_out) || any_line(&ReasonCounts::excluded)) {
    columns.push_back(
        {"Timed", [](const ReportLine& line) { return format_count(line.counts.timed); }, true});
  }
  columns.push_back({"Mean", time_cell(&Times::mean_ns)});
}

void add_step_column(std::vector<Column>& columns, std::span<const ReportLine> lines) {
  const auto has_time = [](const ReportLine& line) {
    return line.times && line.per_step && line.per_step->ns > 0;
  };
  // A step that is one launch of one kernel adds nothing to the mean.
  double launches = 0;
  for (const ReportLine& line : lines) launches += has_time(line) ? line.per_step->launches : 0;
  if (launches <= 1) return;
  const auto cell = [=](const ReportLine& line) -> std::string {
    return has_time(line) ? format_duration(line.per_step->ns) : kUnknown;
  };
  columns.push_back({"Per step", cell, true});
}

std::string format_wall(const ReportLine& line) {
  return line.visits.calls > 0 ? format_duration(line.visits.total_ns) : "";
}

void add_spread_columns(std::vector<Column>& columns) {
  columns.push_back({"Median", time_cell(&Times::median_ns)});
  columns.push_back({"p99", time_cell(&Times::p99_ns)});
  columns.push_back({"Max", time_cell(&Times::max_ns)});
}

void add_call_columns(std::vector<Column>& columns) {
  const auto mean = [](MeanAndMax LaunchLatency::*field) {
    return [field](const ReportLine& line) -> std::string {
      const MeanAndMax& times = line.latency.*field;
      return times.weight > 0 ? format_duration(times.mean_ns()) : kUnknown;
    };
  };
  columns.push_back({"Call", mean(&LaunchLatency::calls)});
  columns.push_back({"Delay", mean(&LaunchLatency::delays)});
}

void add_latency_columns(std::vector<Column>& columns) {
  add_call_columns(columns);
  columns.push_back({"Loading", [](const ReportLine& line) -> std::string {
                       const uint64_t ns = line.latency.load_ns;
                       return ns > 0 ? format_duration(ns) : kUnknown;
                     }});
}

void add_shape_columns(std::vector<Column>& columns, std::span<const ReportLine> lines) {
  const auto shape = [](const ReportLine& line) { return line.shape.value_or(Shape()); };
  columns.push_back(
      {"Grid", [=](const ReportLine& line) { return format_dimensions(shape(line).grid); }});
  columns.push_back(
      {"Block", [=](const ReportLine& line) { return format_dimensions(shape(line).block); }});
  const auto most = [](const ReportLine& line) {
    return line.resources.value_or(MaxResources()).most;
  };
  const auto bound = [](const ReportLine& line) {
    return line.resources && line.resources->vary ? "≤" : "";
  };
  if (std::ranges::any_of(lines,
                          [=](const ReportLine& line) { return most(line).registers > 0; })) {
    columns.push_back({"Regs", [=](const ReportLine& line) {
                         return line.resources ? bound(line) + format_count(most(line).registers)
                                               : kUnknown;
                       }});
  }
  const auto shared = [=](const ReportLine& line) {
    return uint64_t{shape(line).shared_bytes} + most(line).static_shared_bytes;
  };
  if (std::ranges::any_of(lines, [=](const ReportLine& line) { return shared(line) > 0; })) {
    columns.push_back({"Shared", [=](const ReportLine& line) {
                         return bound(line) + format_count(shared(line));
                       }});
  }
}

void add_place_columns(std::vector<Column>& columns, const Run& run, const View& view) {
  const bool many_hosts = std::ranges::any_of(run.processes, [&](const Process& process) {
    return process.info.identity.host != run.processes.front().info.identity.host;
  });
  const auto on_host = [many_hosts](std::string_view host, const std::string& what) {
    return many_hosts ? fmt::format("{}:{}", printable_ascii(host), what) : what;
  };
  if (view.by.contains(Dimension::rank)) columns.push_back(rank_column());
  const bool by_stream = view.by.contains(Dimension::stream);
  if (view.by.contains(Dimension::process) || (by_stream && run.processes.size() > 1)) {
    columns.push_back({"Process", [=](const ReportLine& line) {
                         const ProcessIdentity& identity = line.process->info.identity;
                         return on_host(identity.host, std::to_string(identity.pid));
                       }});
  }
  if (view.by.contains(Dimension::device)) {
    columns.push_back({"Device", [=, gpus = gpus_of(run)](const ReportLine& line) -> std::string {
                         if (line.gpu.device == nullptr) return kUnknown;
                         return on_host(line.gpu.host, gpu_label(line.gpu, gpus));
                       }});
  }
  if (by_stream) columns.push_back({"Stream", format_stream});
}

std::string format_graph(const ReportLine& line) {
  constexpr std::string_view kPrefix = "graph ";
  if (line.graph.empty()) return kUnknown;
  return printable_ascii(line.graph.substr(line.graph.starts_with(kPrefix) ? kPrefix.size() : 0));
}

std::string format_variant(const ReportLine& line) {
  return line.variant != 0 ? std::to_string(line.variant) : kUnknown;
}

std::string format_bandwidth(const ReportLine& line) {
  const std::optional<double> speed = line.gb_per_s();
  if (!speed) return kUnknown;
  return (line.counts.is_noticeably_estimated() ? "~" : "") + format_rate(*speed);
}

void add_size_columns(std::vector<Column>& columns) {
  columns.push_back({"Each", [](const ReportLine& line) -> std::string {
                       if (!line.shape) return kUnknown;
                       return "≥" + format_bytes(TransferShape(*line.shape).min_bytes);
                     }});
  columns.push_back({"Waits", [](const ReportLine& line) -> std::string {
                       if (!line.shape) return kUnknown;
                       return TransferShape(*line.shape).may_wait ? "yes" : "no";
                     }});
}

void add_marks_column(std::vector<Column>& columns, std::span<const ReportLine> lines) {
  if (std::ranges::any_of(lines, [](const ReportLine& line) { return !marks_of(line).empty(); })) {
    columns.push_back({"", marks_of});
  }
}

}  // namespace

Column rank_column() {
  return {"Rank", [](const ReportLine& line) -> std::string {
            return line.rank >= 0 ? std::to_string(line.rank) : kUnknown;
          }};
}

std::vector<Column> kernel_columns(const Run& run, const Summary& summary, const View& view,
                                   std::span<const ReportLine> shown) {
  std::vector<Column> columns = {share_column(summary.total_ns.value_or(0))};
  add_step_column(columns, shown);
  add_time_columns(columns, shown, "Launches");
  if (view.latency) add_latency_columns(columns);
  if (!view.latency && !is_of_model(view.by)) add_spread_columns(columns);
  if (is_of_model(view.by)) add_work_columns(columns, summary.work);
  add_place_columns(columns, run, view);
  if (view.by.contains(Dimension::graph) && !summary.graphs.empty()) {
    columns.push_back({"Graph", format_graph});
  }
  if (std::ranges::any_of(summary.origins,
                          [](const OriginNode& node) { return node.visits.calls > 0; }))
    columns.push_back({"Wall", format_wall, true});
  if (view.by.contains(Dimension::variant)) columns.push_back({"Variant", format_variant});
  if (view.by.contains(Dimension::shape)) add_shape_columns(columns, shown);
  add_marks_column(columns, shown);
  return columns;
}

std::vector<Column> graph_columns(const Run& run, const View& view) {
  std::vector<Column> columns = {
      {"Total", format_total},
      {"Replays", format_launches},
      {"Sampled", [](const ReportLine& line) { return format_count(line.replays.instrumented); }},
      {"Kernels",
       [](const ReportLine& line) -> std::string {
         const double each =
             line.replays.kernel_launches / static_cast<double>(line.counts.launches);
         if (line.replays.has_uncounted)
           return at_least_mark(true) + format_count(each > 0 ? std::llround(each) : 0);
         return each > 0 ? format_count(std::llround(each)) : kUnknown;
       }},
      {"Mean", time_cell(&Times::mean_ns)}};
  view.latency ? add_latency_columns(columns) : add_spread_columns(columns);
  add_place_columns(columns, run, view);
  return columns;
}

std::vector<Column> transfer_columns(const Run& run, const View& view,
                                     std::span<const ReportLine> shown) {
  std::vector<Column> columns;
  add_step_column(columns, shown);
  add_time_columns(columns, shown, "Calls");
  columns.push_back(
      {"Bytes", [](const ReportLine& line) { return format_bytes(line.bytes); }, true});
  columns.push_back({"GB/s", format_bandwidth});
  if (view.latency) add_call_columns(columns);
  add_place_columns(columns, run, view);
  if (std::ranges::any_of(shown, [](const ReportLine& line) { return !line.graph.empty(); }))
    columns.push_back({"Graph", format_graph});
  if (view.by.contains(Dimension::shape)) add_size_columns(columns);
  add_marks_column(columns, shown);
  return columns;
}

}  // namespace gtime
