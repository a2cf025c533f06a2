// One file with its style, its script and its data. The script puts a run's text only into text
// nodes.

#include <algorithm>
#include <cmath>

#include "export/flame.hpp"
#include "export/html/sections.hpp"
#include "export/writer.hpp"
#include "report/footer.hpp"
#include "report/labels.hpp"
#include "report/units.hpp"
#include "report/work.hpp"

namespace gtime::html {
namespace {

constexpr std::string_view kMarkup =
#include "PAGE_MARKUP.inc"
    ;
constexpr std::string_view kStyle =
#include "PAGE_STYLE.inc"
    ;
constexpr std::string_view kScript =
#include "PAGE_SCRIPT.inc"
    ;

constexpr size_t kMaxPageBytes = 4'900'000;
constexpr size_t kMaxTableRows = 2'000;
// Rows go only once the rest has been cut by this factor.
constexpr size_t kRowsOutlastDetail = 5;
constexpr size_t kLongestText = 2'000;
constexpr size_t kMaxFlameNodes = 8'000;
constexpr size_t kMaxRankCells = 64'000;
constexpr size_t kMaxNotes = 50;

Json page_texts(const std::vector<std::string>& texts) {
  return array_of(std::span(texts).first(std::min(texts.size(), kMaxNotes)), page_text);
}

// A figure is a title, a value and a remark.
Json headline_json(const Run& run, const Summary& summary, std::span<const ReportLine> lines) {
  Json figures = Json::array();
  const auto add = [&](const char* title, const std::string& value, const std::string& remark) {
    figures.push_back(Json::array({title, value, remark}));
  };
  const auto kernels = std::ranges::count_if(lines, [](const ReportLine& line) {
    return line.kind == WorkKind::kernel || line.replays.as_launches > 0;
  });
  const char* mark = summary.lower_bound ? ">" : summary.is_noticeably_estimated() ? "~" : "";
  add("GPU time", summary.total_ns ? mark + format_duration(*summary.total_ns) : "unknown",
      "of " + format_duration(run.wall_ns) + " wall time");
  add("Launches",
      at_least_mark(summary.counts.is_lower_bound) + format_count(summary.kernel_launches),
      "of " + format_count(kernels, "kernel", "kernels"));
  double busy_ns = 0;
  double span_ns = 0;
  for (const DeviceUtilization& device : summary.utilizations) {
    busy_ns += device.whole.busy_ns.value_or(NAN);
    span_ns += device.whole.span_ns.value_or(NAN);
  }
  if (span_ns > 0 && busy_ns >= 0)
    add("Busy", format_share(busy_ns / span_ns), "from first work to last");
  if (const ReportLine& copies = summary.all_transfers; copies.times)
    add("Copies", estimate_mark(copies) + format_duration(copies.total_ns()),
        format_bytes(copies.bytes_with_own_time()));
  if (summary.slowdown)
    add("Cost of timing",
        (summary.slowdown->is_lower_bound ? ">" : "") + format_share(summary.slowdown->fraction),
        "estimated slowdown");
  return figures;
}

Json row_json(const ReportLine& line, const std::string& short_name, const Summary& summary) {
  const Times times = line.times.value_or(Times());
  const bool has_share = line.times && !is_transfer(line.kind) && summary.total_ns > 0;
  return {
      {"name", page_text(line.name)},
      {"short", short_name},
      {"copy", is_transfer(line.kind)},
      {"share",
       has_share ? Json(std::round(1e5 * times.total_ns / *summary.total_ns) / 1e5) : Json()},
      {"total", line.times ? whole_ns(times.total_ns) : Json()},
      {"perStep",
       line.times && line.per_step && line.per_step->ns > 0 ? whole_ns(line.per_step->ns) : Json()},
      {"estimateMark", estimate_mark(line)},
      {"margin", calls_for_interval(line) ? whole_ns(times.total_ci95_ns) : Json()},
      {"marks", marks_of(line)},
      {"launches", line.counts.launches},
      {"launchesMark", at_least_mark(line.counts.is_lower_bound)},
      {"timed", line.counts.timed},
      {"mean", line.times ? whole_ns(times.mean_ns) : Json()},
      {"median", whole_ns(times.median_ns)},
      {"p99", whole_ns(times.p99_ns)},
      {"max", whole_ns(times.max_ns)},
      {"speed", line.gb_per_s() ? Json(std::round(*line.gb_per_s() * 10) / 10) : Json()}};
}

// Nothing in it can then end its script element, or start a comment there.
std::string as_script_data(const Json& data) {
  return replaced(replaced(json_text(data), "</", "<\\/"), "<!", "<\\u0021");
}

class Page : public TimelineSink {
 public:
  explicit Page(ExportJob& job) : job_(job), variants_(job.run), timeline_(job) {
    for (const std::vector<ReportLine>* some : {&job.summary.lines, &job.summary.transfers})
      std::ranges::remove_copy_if(*some, std::back_inserter(lines_), &ReportLine::lacks_self_time);
    sort_lines(lines_, SortKey::total);
    extent_ = LaunchReader(job, variants_).extent();
    const RowIndexes rows = row_indexes(kMaxTableRows);
    for (const auto& [key, row] : rows) {
      if (lines_[row].counts.timed > 0) charts_.try_emplace(row, lines_[row], extent_);
    }
    for (const VariantName& name : variants_.names) {
      const auto chart = rows.contains(name.key) ? charts_.find(rows.at(name.key)) : charts_.end();
      chart_by_name_.push_back(chart != charts_.end() ? &chart->second : nullptr);
    }
    add_flames();
    if (job.run.processes.size() > 1)
      by_process_ = summarize(job.run, {.by = {Dimension::process}});
    walk_timeline(job, variants_, *this, TimelineExtras::main_process);
  }

  void add_work(const Track& track, const TimedLaunch& launch, uint64_t /*call*/,
                bool /*is_first_of_call*/) override {
    if (Chart* chart = chart_by_name_[launch.variant->name]) chart->add(launch);
    timeline_.add({track}, launch.variant->name, {launch.start_ns, launch.end_ns()});
  }

  void add_call(const Track& track, const TimedLaunch& launch, uint64_t /*call*/) override {
    if (launch.variant->row->process == job_.run.main_process())
      add_launch_call(track, launch, false);
  }

  void add_estimate(const Track& thread, const Track& stream, const TimedLaunch& launch) override {
    add_launch_call(thread, launch, true);
    timeline_.add({.track = stream, .is_estimated = true}, launch.variant->name,
                  {launch.start_ns, launch.end_ns()});
  }

  void end_range(const Track& track, const RangeSlice& range) override {
    if (track.kind == Track::Kind::ranges)
      timeline_.add({track, Style::gpu_range, range.depth}, range.origin,
                    {range.start_ns, range.end_ns});
  }

  void add_step(const Track& track, const StepSlice& step) override {
    timeline_.add({track, Style::step}, timeline_.label_of(step.name()), step.time);
  }

  void add_host_slice(const Track& track, const HostSlice& slice) override {
    constexpr std::array kStyles = {Style::range, Style::python, Style::wait};
    std::string text(slice.name);
    if (!slice.site.empty()) text.append(" at ").append(slice.site);
    timeline_.add({track, kStyles.at(static_cast<size_t>(slice.kind)), slice.depth},
                  timeline_.label_of(text), slice.time);
  }

  std::string text() {
    for (double detail = 1;; detail *= 0.7) {
      std::string page(kMarkup);
      // The last first, so that no text of the run is taken for a place to fill.
      const auto fill = [&](std::string_view place, std::string_view with) {
        page.replace(page.find(place), place.size(), with);
      };
      fill("/*script*/", kScript);
      fill("/*data*/", as_script_data(data(detail)));
      fill("/*style*/", kStyle);
      if (page.size() <= kMaxPageBytes || detail < 0.01) return page;
    }
  }

 private:
  using Style = MergedTimeline::Style;

  void add_flames() {
    std::set<Dimension> origins = recorded_origins(job_.run);
    const auto any = [&](const std::string Variant::*text) {
      return std::ranges::any_of(variants_.all,
                                 [&](const Variant& each) { return !(each.*text).empty(); });
    };
    if (any(&Variant::op)) origins.insert(Dimension::op);
    if (any(&Variant::module)) origins.insert(Dimension::module);
    if (std::ranges::any_of(job_.run.processes,
                            [](const Process& each) { return !each.attributions.empty(); }))
      origins.insert(Dimension::stack);
    for (const Dimension origin : origins)
      by_origin_[origin] = summarize(job_.run, {.by = {origin}});
  }

  void add_launch_call(const Track& track, const TimedLaunch& launch, bool is_estimated) {
    timeline_.add({track, Style::call, 0, is_estimated}, launch.variant->name,
                  {launch.call_start_ns, launch.call_start_ns + launch.call_ns});
  }

  RowIndexes row_indexes(size_t most) const {
    RowIndexes rows;
    for (size_t at = 0; at < std::min(lines_.size(), most); ++at)
      rows[{lines_[at].kind, lines_[at].mangled}] = at;
    return rows;
  }

  Json rows_json(size_t count, size_t with_trends) const {
    std::vector<KernelName> full_names;
    for (const ReportLine& line : std::span(lines_).first(count))
      full_names.push_back({line.mangled, line.kind});
    const std::vector<std::string> names = short_names(full_names, kNameWidth);
    Json rows = Json::array();
    for (size_t at = 0; at < count; ++at) {
      rows.push_back(row_json(lines_[at], names[at], job_.summary));
      if (charts_.contains(at)) rows.back()["chart"] = charts_.at(at).json(at < with_trends);
    }
    return rows;
  }

  // `detail` is the share of each limit that is used.
  Json data(double detail) {
    const auto scaled = [&](size_t most) {
      return static_cast<size_t>(detail * static_cast<double>(most));
    };
    const Run& run = job_.run;
    const RowIndexes rows =
        row_indexes(std::min(kMaxTableRows, scaled(kRowsOutlastDetail * kMaxTableRows)));
    timeline_.merge_down_to(detail);
    Json footer = Json::array();
    for (const auto& [label, texts, is_detail] :
         footer_entries(run, job_.summary, job_.view, lines_)) {
      if (label != "Finding" && label != "Warning")
        footer.push_back(Json::array({label, page_texts(texts)}));
    }
    Json flames = Json::array();
    for (const OriginTitle& each : kOriginTitles) {
      if (!by_origin_.contains(each.dimension)) continue;
      flames.push_back(
          {{"title", each.title},
           {"nodes", flame_json(by_origin_.at(each.dimension), rows, scaled(kMaxFlameNodes))}});
    }
    const std::vector<Gpu> gpus = gpus_of(run);
    const size_t rank_rows = scaled(kMaxRankCells) / std::max<size_t>(1, run.processes.size());
    return {
        {"command", page_text(command_text(run.info.command))},
        {"gpu", gpus.empty() ? "" : page_text(gpus.front().device->name)},
        {"gpus", gpus.size()},
        {"started", run.info.started_unix_ns / 1'000'000},
        {"version", GTIME_VERSION},
        {"headline", headline_json(run, job_.summary, lines_)},
        {"caveats", page_texts(job_.caveats)},
        {"step", step_json(run)},
        {"work", page_texts(work_texts(run, job_.summary))},
        {"ops", by_origin_.contains(Dimension::op) ? operators_json(by_origin_.at(Dimension::op))
                                                   : Json::array()},
        {"findings", findings_json(job_.summary)},
        {"footer", footer},
        {"rows", rows_json(rows.size(), scaled(kMaxTableRows))},
        {"omitted", lines_.size() - rows.size()},
        {"columns", Chart::kColumns},
        {"timeline", timeline_.json(variants_, rows, extent_)},
        {"flames", flames},
        {"ranks",
         by_process_ ? processes_json(run, *by_process_, rows, rank_rows) : Json::array()}};
  }

  ExportJob& job_;
  const Variants variants_;
  std::map<Dimension, Summary> by_origin_;
  std::vector<ReportLine> lines_;  // largest first
  std::optional<Summary> by_process_;
  Period extent_;
  std::map<size_t, Chart> charts_;  // by line
  std::vector<Chart*> chart_by_name_;
  MergedTimeline timeline_;
};

}  // namespace

std::string page_text(std::string_view text) {
  return cut_to_width(clean_text(text), kLongestText);
}

}  // namespace gtime::html

void gtime::export_html(ExportJob& job, const Destination& destination) {
  write_text(destination, html::Page(job).text());
}
