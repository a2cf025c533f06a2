#include "top/frame.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/summary/summary.hpp"
#include "report/footer.hpp"
#include "report/gpu_metrics.hpp"
#include "report/labels.hpp"
#include "report/text_table.hpp"
#include "report/units.hpp"

namespace gtime::top {
namespace {

using Frame = std::vector<FrameLine>;
using Style = FrameLine::Style;

// Of the screen's height, unless the processes have it to themselves.
constexpr size_t kHeightPerProcess = 4;
constexpr size_t kHeightPerAlert = 4;
constexpr size_t kHeightPerGpu = 5;

void add_text(Frame& frame, std::string_view text, Style style) {
  while (!text.empty()) {
    frame.push_back({std::string(text.substr(0, text.find('\n'))), style});
    text.remove_prefix(std::min(text.size(), frame.back().text.size() + 1));
  }
}

std::string rate_text(double per_s) {
  return per_s >= 99.5 || per_s == 0 ? format_count(std::llround(per_s))
                                     : fmt::format("{:.1f}", per_s);
}

void add_heading(Frame& frame, const Snapshot& snapshot, size_t width) {
  const Run& run = snapshot.run;
  const bool is_running = run.state == State::running;
  const std::string state = fmt::format(
      "{} {} {}{}; the last {}{}", name_of(run.state), is_running ? "for" : "after",
      format_duration(run.wall_ns), is_running && run.paused ? ", timing paused" : "",
      format_duration(snapshot.period_ns()), is_simulated(run) ? "; simulated GPU" : "");
  frame.push_back({cut_to_width(command_text(run.info.command), width), Style::title});
  frame.push_back({state});
}

void add_alerts(Frame& frame, const Snapshot& snapshot, size_t width, size_t height) {
  std::vector<FooterEntry> entries = incident_entries(snapshot.run);
  for (FooterEntry& entry : rank_entries(snapshot.ranks, {})) {
    if (entry.label != "Ranks") entries.push_back(std::move(entry));
  }
  if (!snapshot.ranks.missing.empty())
    entries.push_back({"Missing", {ranks_text(snapshot.ranks.missing)}});
  for (const std::string& warning : snapshot.run.warnings)
    entries.push_back({"Warning", {warning}});
  const size_t most = frame.size() + height / kHeightPerAlert;
  add_text(frame, render_entries(entries, {width}), Style::alert);
  if (frame.size() <= most) return;
  frame.resize(most);
  frame.back().text = "... gtime report has the rest";
}

// The latest values, unless they are from before the period. Those in trouble come first.
void add_gpus(Frame& frame, const Run& run, size_t most) {
  const std::vector<Gpu> gpus = gpus_of(run);
  Frame lines;
  for (const Gpu& gpu : gpus) {
    const std::optional<GpuMetrics> latest = latest_gpu_metrics(run, gpu);
    if (!latest || latest->period.to_ns < run.last->from_ns) continue;
    const std::string text = gpu_state_text(*latest);
    if (text.empty()) continue;
    const bool is_in_trouble = (latest->throttling && latest->throttling->unusual > 0) ||
                               (latest->others && latest->others->peak_count > 0);
    lines.push_back({fmt::format("{}: {}", gpu_and_host_text(gpu, gpus), text),
                     is_in_trouble ? Style::alert : Style::plain});
  }
  std::ranges::stable_sort(lines, {},
                           [](const FrameLine& line) { return line.style != Style::alert; });
  if (lines.size() > most) {
    lines[most - 1] = {fmt::format("and {} more GPUs", lines.size() - most + 1)};
    lines.resize(most);
  }
  std::ranges::move(lines, std::back_inserter(frame));
}

std::string process_line(const ProcessRow& row) {
  const ProcessInfo& info = row.process->info;
  const std::optional<Slowdown> slowdown = slowdown_of(row.process->record.status.overhead);
  const char* mark = row.may_overlap ? "≤" : row.estimated ? "~" : "";
  return fmt::format(
      "{:>5}  {:<8}  {:>7}  {:>10}  {:>8}  {:>7}  {}",
      info.rank >= 0 ? std::to_string(info.rank) : "-", row.state,
      row.busy ? mark + format_share(*row.busy) : "-",
      at_least_mark(row.has_uncounted) + rate_text(row.launches_per_s),
      slowdown ? (slowdown->is_lower_bound ? ">" : "") + format_share(slowdown->fraction) : "-",
      info.identity.pid, printable_ascii(info.identity.host));
}

void add_processes(Frame& frame, std::span<const ProcessRow> rows, size_t first, size_t most) {
  frame.push_back({" Rank  State        Busy  Launches/s  Slowdown  Process  Host", Style::title});
  rows = rows.subspan(first);
  const size_t shown = rows.size() <= most ? rows.size() : std::max<size_t>(1, most) - 1;
  for (const ProcessRow& row : rows.first(shown)) frame.push_back({process_line(row)});
  if (shown < rows.size()) frame.push_back({fmt::format("and {} more", rows.size() - shown)});
}

std::vector<Column> columns_of_kernels(const Snapshot& snapshot, double total_ns,
                                       const ViewState& state) {
  const double seconds = snapshot.period_ns() / 1e9;
  const auto timed = [](const auto& cell) {
    return [cell](const ReportLine& line) -> std::string {
      return line.times ? cell(*line.times) : "-";
    };
  };
  std::vector<Column> columns = {
      {"Share", timed([=](const Times& times) {
         return format_share(times.total_ns / std::max(1.0, total_ns));
       })},
      {"GPU time/s",
       [=](const ReportLine& line) -> std::string {
         if (!line.times) return "-";
         // Its launches during a pause are in the rate, and not in the time.
         return (line.counts.untimed.filtered() > 0 ? ">" : estimate_mark(line)) +
                format_duration(line.total_ns() / seconds);
       }},
      {"Launches/s",
       [=](const ReportLine& line) {
         return at_least_mark(line.counts.is_lower_bound) +
                rate_text(static_cast<double>(line.counts.launches) / seconds);
       }},
      {"Mean", timed([](const Times& times) { return format_duration(times.mean_ns); })}};
  if (state.by_op) {
    columns.push_back({"TFLOP/s", [](const ReportLine& line) {
                         const std::optional<double> rate = line.work.tflop_per_s();
                         return rate ? format_rate(*rate) : "-";
                       }});
  } else if (state.by_rank) {
    columns.push_back(rank_column());
  }
  return columns;
}

void add_kernels(Frame& frame, const Snapshot& snapshot, ViewState& state, size_t width,
                 size_t rows) {
  std::vector<ReportLine> lines =
      state.by_op ? snapshot.operators() : snapshot.lines(state.by_rank);
  double total_ns = 0;
  for (const ReportLine& line : lines) total_ns += line.total_ns();
  const std::string wanted = lowercase(trimmed(state.search));
  std::erase_if(lines, [&](const ReportLine& line) {
    return lowercase(line.name).find(wanted) == std::string::npos;
  });
  if (lines.empty()) {
    frame.push_back({wanted.empty() ? "no launch in this period"
                                    : "no kernel in this period has that in its name"});
    return;
  }
  sort_lines(lines, state.sort);
  state.first_row = std::min(state.first_row, lines.size() - std::min(lines.size(), rows));
  const std::span<const ReportLine> from_first = std::span(lines).subspan(state.first_row);
  const TextTable table{from_first, from_first.first(std::min(rows, from_first.size())),
                        columns_of_kernels(snapshot, total_ns, state),
                        state.by_op ? "Operator" : "Kernel"};
  const size_t title = frame.size();
  add_text(frame, render_text_table(table, {.full_names = state.by_op}, {width}), Style::plain);
  frame[title].style = Style::title;
}

}  // namespace

Frame frame_of(const Snapshot& snapshot, ViewState& state, size_t width, size_t height) {
  Frame frame;
  const auto rows_left = [&] { return std::max(height, frame.size() + 2) - frame.size() - 1; };
  add_heading(frame, snapshot, width);
  add_gpus(frame, snapshot.run, std::max<size_t>(2, height / kHeightPerGpu));
  add_alerts(frame, snapshot, width, std::max(height, kHeightPerAlert));
  frame.emplace_back();
  const size_t processes = snapshot.processes.size();
  if (processes == 0) {
    frame.push_back(
        {snapshot.run.state == State::running ? "no launch so far" : "no launch was seen"});
  } else if (state.only_processes) {
    state.first_row = std::min(state.first_row, processes - std::min(processes, rows_left()));
    add_processes(frame, snapshot.processes, state.first_row, rows_left());
  } else {
    add_processes(frame, snapshot.processes, 0, std::max<size_t>(2, height / kHeightPerProcess));
    frame.emplace_back();
    add_kernels(frame, snapshot, state, width, rows_left());
  }
  frame.resize(std::min(frame.size(), height));
  return frame;
}

}  // namespace gtime::top
