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
  if (by(Dimension::site)) add("site=site/text");
  if (by(Dimension::shape)) {
    add("grid_x=grid/0 grid_y=grid/1 grid_z=grid/2 block_x=block/0 block_y=block/1 block_z=block/2 "
        "shared_bytes min_bytes may_wait",
        "/shape");
  }
  add("launches timed total_ns share estimated lower_bound total_ci95_ns mean_ns median_ns p99_ns "
      "min_ns max_ns stddev_ns call_mean_ns delay_mean_ns load_ns registers=resources/registers "
      "bytes gb_per_s simulated mangled");
  return columns;
}

std::string csv_field(const Json& row, const CsvColumn& column) {
  if (!row.contains(column.source) || row[column.source].is_null()) return "";
  const Json& value = row[column.source];
  if (value.is_array()) return text_field(joined(value.get<std::vector<std::string>>(), "/"));
  return value.is_string() ? text_field(value.get<std::string>()) : json_text(value);
}

// What both vendors' summaries have. A count there is of the launches in the total.
struct VendorRow {
  std::string_view name;
  uint64_t calls;
  int64_t total_ns;
  double percent;
  double mean_ns;
  double median_ns;
  int64_t min_ns;
  int64_t max_ns;
  double stddev_ns;  // of a sample
};

std::vector<VendorRow> vendor_rows(const ExportJob& job) {
  std::vector<VendorRow> rows;
  const double all_ns = job.summary.total_ns.value_or(0);
  for (const ReportLine& line : job.summary.lines) {
    if (!line.times || line.lacks_self_time() || rows.size() == job.view.top) continue;
    const Times& times = *line.times;
    const uint64_t calls = line.counts.timed + line.counts.untimed.estimated();
    const auto readings = static_cast<double>(line.counts.timed);
    rows.push_back(
        {line.name, calls, std::llround(times.total_ns),
         all_ns > 0 ? 100 * times.total_ns / all_ns : 0,
         times.total_ns / static_cast<double>(calls), times.median_ns.value_or(0),
         std::llround(times.min_ns.value_or(0)), std::llround(times.max_ns.value_or(0)),
         times.stddev_ns.value_or(0) * std::sqrt(readings / std::max(1.0, readings - 1))});
  }
  return rows;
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
  std::string text =
      "Time (%),Total Time (ns),Instances,Avg (ns),Med (ns),Min (ns),Max (ns),StdDev (ns),Name\n";
  for (const VendorRow& row : vendor_rows(job)) {
    text += fmt::format("{:.1f},{},{},{:.1f},{:.1f},{},{},{:.1f},{}\n", row.percent, row.total_ns,
                        row.calls, row.mean_ns, row.median_ns, row.min_ns, row.max_ns,
                        row.stddev_ns, text_field(row.name));
  }
  write_text(destination, text);
}

void export_rocprof_csv(ExportJob& job, const Destination& destination) {
  std::string text =
      R"("Name","Calls","TotalDurationNs","AverageNs","Percentage","MinNs","MaxNs","StdDev")"
      "\n";
  for (const VendorRow& row : vendor_rows(job)) {
    text += fmt::format("{},{},{},{:.6f},{:.2f},{},{},{:.6f}\n",
                        text_field(row.name, Quoting::always), row.calls, row.total_ns, row.mean_ns,
                        row.percent, row.min_ns, row.max_ns, row.stddev_ns);
  }
  write_text(destination, text);
}

}  // namespace gtime
