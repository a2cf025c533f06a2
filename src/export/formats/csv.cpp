// gtime's own table, and the kernel summaries of Nsight Systems and rocprofv3.

#include <fmt/format.h>

#include <cmath>

#include "export/export.hpp"
#include "export/writer.hpp"
#include "report/json.hpp"
#include "report/labels.hpp"

namespace gtime {
namespace {

enum class Quoting { where_needed, always };

std::string text_field(std::string_view raw, Quoting quoting = Quoting::where_needed) {
  std::string text = clean_text(raw);
  // A spreadsheet would run it as a formula, quoted or not.
  if (trimmed(text).find_first_of("=+-@") == 0) text.insert(0, 1, '\'');
  // In much of Europe, spreadsheets split at semicolons.
  if (quoting == Quoting::where_needed && text.find_first_of(",\";") == std::string::npos)
    return text;
  return '"' + replaced(text, "\"", "\"\"") + '"';
}

struct CsvColumn {
  std::string title;
  Json::json_pointer source;  // in a row of the JSON report
};

std::vector<CsvColumn> csv_columns(const View& view) {
  std::vector<CsvColumn> columns;
  const auto add = [&](std::string_view titles, const std::string& parent = "") {
    for (const std::string_view word : split(titles, " ")) {
      const std::vector<std::string_view> sides = split(word, "=");
      columns.push_back({std::string(sides.front()),
                         Json::json_pointer(fmt::format("{}/{}", parent, sides.back()))});
    }
  };
  const auto by = [&](Dimension dimension) { return view.by.contains(dimension); };
  add("name kind");
  if (by(Dimension::process) || by(Dimension::stream)) {
    add("host pid rank", "/process");
  } else if (by(Dimension::rank)) {
    add("rank");
  }
  if (by(Dimension::device)) add("device=index device_uuid=uuid", "/device");
  if (by(Dimension::stream)) add("stream=stream/id");
  if (by(Dimension::graph)) add("graph");
  if (by(Dimension::range)) add("range");
  if (by(Dimension::module)) add("module");
  if (by(Dimension::stack)) add("stack");
  if (by(Dimension::site)) add("site=site/text");
  if (by(Dimension::op))
    add("op autograd_node call=call/function type=call/type m=call/m n=call/n k=call/k "
        "batch=call/batch call_bytes=call/bytes ranks=call/ranks");
  if (is_of_model(view.by)) add("flops");
  if (by(Dimension::variant)) add("variant");
  if (by(Dimension::shape)) {
    add("grid_x=grid/0 grid_y=grid/1 grid_z=grid/2 block_x=block/0 block_y=block/1 block_z=block/2 "
        "shared_bytes min_bytes may_wait",
        "/shape");
  }
  add("launches timed total_ns share estimated lower_bound total_ci95_ns mean_ns median_ns p99_ns "
      "min_ns max_ns stddev_ns call_mean_ns delay_mean_ns load_ns registers=resources/registers "
      "bytes gb_per_s simulated mangled reading_error_ns concurrent_ns launches_lower_bound");
  return columns;
}

std::string csv_field(const Json& row, const CsvColumn& column) {
  if (!row.contains(column.source) || row[column.source].is_null()) return "";
  const Json& value = row[column.source];
  if (value.is_array()) return text_field(joined(value.get<std::vector<std::string>>(), "/"));
  return value.is_string() ? text_field(value.get<std::string>()) : json_text(value);
}

// The rows of a vendor's summary, whose `format` picks from the figures that either has. A count
// there is of the launches in the total, and a deviation that of a sample.
std::string vendor_rows(const ExportJob& job, std::string_view format, Quoting quoting) {
  std::string text;
  size_t rows = 0;
  const double all_ns = job.summary.total_ns.value_or(0);
  for (const ReportLine& line : job.summary.lines) {
    if (!line.times || line.lacks_self_time()) continue;
    if (rows++ == job.view.top) break;
    const Times& times = *line.times;
    const uint64_t calls = line.counts.timed + line.counts.untimed.estimated();
    const auto readings = static_cast<double>(line.counts.timed);
    const double to_sample = std::sqrt(readings / std::max(1.0, readings - 1));
    text += fmt::format(fmt::runtime(format), fmt::arg("name", text_field(line.name, quoting)),
                        fmt::arg("calls", calls), fmt::arg("total", std::llround(times.total_ns)),
                        fmt::arg("percent", all_ns > 0 ? 100 * times.total_ns / all_ns : 0),
                        fmt::arg("mean", times.total_ns / static_cast<double>(calls)),
                        fmt::arg("median", times.median_ns.value_or(0)),
                        fmt::arg("min", std::llround(times.min_ns.value_or(0))),
                        fmt::arg("max", std::llround(times.max_ns.value_or(0))),
                        fmt::arg("stddev", times.stddev_ns.value_or(0) * to_sample));
  }
  return text;
}

}  // namespace

void export_csv(ExportJob& job, const Destination& destination) {
  Json report = report_json(job.run, job.summary, job.view);
  const std::vector<CsvColumn> columns = csv_columns(job.view);
  Writer writer(destination);
  const auto add_row = [&](const auto& field_of) {
    for (const CsvColumn& column : columns)
      writer.buffer().append(field_of(column)) += &column == &columns.back() ? '\n' : ',';
  };
  add_row([](const CsvColumn& column) { return column.title; });
  const double all_ns = job.summary.total_ns.value_or(0);
  for (Json& row : report["kernels"]) {
    if (all_ns > 0 && row["total_ns"].is_number())
      row["share"] = std::round(1e4 * row["total_ns"].get<double>() / all_ns) / 1e4;
  }
  for (const char* rows : {"kernels", "copies"}) {
    for (Json& row : report[rows]) {
      row["simulated"] = report["run"]["simulated"];
      add_row([&](const CsvColumn& column) { return csv_field(row, column); });
    }
  }
  writer.finish();
}

void export_nsys_csv(ExportJob& job, const Destination& destination) {
  const char* titles =
      "Time (%),Total Time (ns),Instances,Avg (ns),Med (ns),Min (ns),Max (ns),StdDev (ns),Name\n";
  const char* row =
      "{percent:.1f},{total},{calls},{mean:.1f},{median:.1f},{min},{max},{stddev:.1f},{name}\n";
  write_text(destination, titles + vendor_rows(job, row, Quoting::where_needed));
}

void export_rocprof_csv(ExportJob& job, const Destination& destination) {
  const std::string titles =
      R"("Name","Calls","TotalDurationNs","AverageNs","Percentage","MinNs","MaxNs","StdDev")";
  const char* row = "{name},{calls},{total},{mean:.6f},{percent:.2f},{min},{max},{stddev:.6f}\n";
  write_text(destination, titles + '\n' + vendor_rows(job, row, Quoting::always));
}

}  // namespace gtime
