#include "report/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "names/shorten.hpp"
#include "names/signature.hpp"
#include "report/footer.hpp"
#include "report/units.hpp"

namespace gtime {
namespace {

constexpr size_t kDefaultRows = 20;
// With less room for names the columns close up. If that is not enough to tell the kernels apart,
// the names get lines of their own.
constexpr size_t kRoomyName = 40;
constexpr size_t kNarrowestName = 22;
constexpr size_t kNameIndent = 2;
constexpr size_t kMostUnshownNames = 1000;
constexpr const char* kUnknown = "-";

using Cell = std::function<std::string(const Line&)>;

struct Column {
  std::string title;
  Cell cell;
};

std::string format_dimensions(const std::array<uint32_t, 3>& size) {
  if (size[0] == 0) return kUnknown;
  const size_t used = size[2] != 1 ? 3 : size[1] != 1 ? 2 : 1;
  return fmt::format("{}", fmt::join(size.begin(), size.begin() + used, "x"));
}

std::string format_stream(const Line& line) {
  if (line.stream == nullptr) return "other";
  if (line.stream->kind == StreamKind::created) return std::to_string(line.stream->id);
  const bool legacy = line.stream->kind == StreamKind::legacy;
  return fmt::format("{} {}", legacy ? "default" : "per-thread", line.stream->id);
}

template <class Field>
Cell time_cell(Field Times::*field) {
  return [field](const Line& line) -> std::string {
    const std::optional<double> ns =
        line.times ? std::optional<double>((*line.times).*field) : std::nullopt;
    return ns ? format_duration(*ns) : kUnknown;
  };
}

std::string format_total(const Line& line) {
  return (line.times && line.times->estimated ? "~" : "") + time_cell(&Times::total_ns)(line);
}

std::string format_launches(const Line& line) { return format_count(line.counts.launches); }

void add_time_columns(std::vector<Column>& columns, std::span<const Line> lines, double total_ns) {
  columns.push_back({"Share", [total_ns](const Line& line) {
                       return line.times && total_ns > 0
                                  ? format_share(line.times->total_ns / total_ns)
                                  : kUnknown;
                     }});
  columns.push_back({"Total", format_total});
  const auto any_line = [&](uint64_t (ReasonCounts::*count)() const) {
    return std::ranges::any_of(
        lines, [&](const Line& line) { return (line.counts.untimed.*count)() > 0; });
  };
  const bool sampled = any_line(&ReasonCounts::sampled_out);
  if (sampled) {
    columns.push_back(
        {"95% ±", [](const Line& line) -> std::string {
           if (!line.times) return kUnknown;
           if (!line.times->estimated) return "exact";
           return format_margin(line.times->total_ci95_ns, line.times->total_ns).value_or(kUnknown);
         }});
  }
  columns.push_back({"Launches", format_launches});
  // Without it, the total would not seem to follow from the mean.
  if (sampled || any_line(&ReasonCounts::excluded)) {
    columns.push_back({"Timed", [](const Line& line) { return format_count(line.counts.timed); }});
  }
  columns.push_back({"Mean", time_cell(&Times::mean_ns)});
}

void add_spread_columns(std::vector<Column>& columns) {
  columns.push_back({"Median", time_cell(&Times::median_ns)});
  columns.push_back({"p99", time_cell(&Times::p99_ns)});
  columns.push_back({"Max", time_cell(&Times::max_ns)});
}

void add_latency_columns(std::vector<Column>& columns) {
  const auto mean = [](Extent Launching::*field) {
    return [field](const Line& line) -> std::string {
      const Extent& extent = line.launching.*field;
      return extent.weight > 0 ? format_duration(extent.mean_ns()) : kUnknown;
    };
  };
  columns.push_back({"Call", mean(&Launching::calls)});
  columns.push_back({"Delay", mean(&Launching::delays)});
  columns.push_back({"Loading", [](const Line& line) -> std::string {
                       const auto ns = static_cast<double>(line.launching.load_ns);
                       return ns > 0 ? format_duration(ns) : kUnknown;
                     }});
}

void add_shape_columns(std::vector<Column>& columns, std::span<const Line> lines) {
  const auto shape = [](const Line& line) { return line.shape.value_or(Shape()); };
  columns.push_back(
      {"Grid", [=](const Line& line) { return format_dimensions(shape(line).grid); }});
  columns.push_back(
      {"Block", [=](const Line& line) { return format_dimensions(shape(line).block); }});
  if (std::ranges::any_of(lines, [=](const Line& line) { return shape(line).shared_bytes > 0; })) {
    columns.push_back(
        {"Shared", [=](const Line& line) { return format_count(shape(line).shared_bytes); }});
  }
}

void add_place_columns(std::vector<Column>& columns, const Run& run, const View& view) {
  const bool many_hosts = std::ranges::any_of(run.processes, [&](const Process& process) {
    return process.facts.identity.host != run.processes.front().facts.identity.host;
  });
  const auto on_host = [many_hosts](std::string_view host, const std::string& what) {
    return many_hosts ? fmt::format("{}:{}", printable_ascii(host), what) : what;
  };
  const bool by_stream = view.by.contains(Dimension::stream);
  if (view.by.contains(Dimension::process) || (by_stream && run.processes.size() > 1)) {
    columns.push_back({"Process", [=](const Line& line) {
                         const ProcessIdentity& identity = line.process->facts.identity;
                         return on_host(identity.host, std::to_string(identity.pid));
                       }});
  }
  if (view.by.contains(Dimension::device)) {
    columns.push_back({"Device", [=, gpus = gpus_of(run)](const Line& line) -> std::string {
                         if (line.gpu.device == nullptr) return kUnknown;
                         return on_host(line.gpu.host, gpu_label(line.gpu, gpus));
                       }});
  }
  if (by_stream) columns.push_back({"Stream", format_stream});
}

// The names of the first `shown` lines. The others count too, or a name that is pasted into a
// filter would catch kernels that the user has not seen.
std::vector<std::string> names_of(std::span<const Line> all, size_t shown, const View& view,
                                  size_t width) {
  std::map<std::string_view, size_t> index_by_kernel;
  std::vector<std::string> distinct;
  std::vector<std::string> unshown;
  for (size_t i = 0; i < all.size() && unshown.size() < kMostUnshownNames; ++i) {
    if (index_by_kernel.try_emplace(all[i].mangled, distinct.size()).second) {
      (i < shown ? distinct : unshown).push_back(printable_ascii(all[i].name));
    }
  }
  if (!view.full_names) distinct = shorten_names(distinct, width, unshown);
  std::vector<std::string> names;
  for (const Line& line : all.first(shown))
    names.push_back(distinct[index_by_kernel[line.mangled]]);
  return names;
}

std::string render_lines(std::span<const Line> all, size_t shown,
                         const std::vector<Column>& columns, const char* names_title,
                         const View& view, const Terminal& terminal) {
  const std::span<const Line> lines = all.first(shown);
  std::vector<std::vector<std::string>> rows(lines.size() + 1);
  size_t cells_width = 0;
  for (const Column& column : columns) {
    std::vector<std::string> cells{column.title};
    for (const Line& line : lines) cells.push_back(column.cell(line));
    const size_t width = columns_of(std::ranges::max(cells, {}, columns_of));
    for (size_t i = 0; i < rows.size(); ++i)
      rows[i].push_back(fmt::format("{:>{}}", cells[i], width));
    cells_width += width;
  }

  const auto room_with = [&](size_t gap) {
    return terminal.width - std::min(terminal.width, cells_width + gap * columns.size());
  };
  const auto are_clear = [&](size_t width) {
    const auto is_numbered = [](const std::string& name) {
      return name.find(kEllipsis) != std::string::npos &&
             name.find(kNumberMark) != std::string::npos;
    };
    return width >= kNarrowestName &&
           std::ranges::none_of(names_of(all, shown, view, width), is_numbered);
  };
  const bool own_line = !view.full_names && room_with(2) < kRoomyName && !are_clear(room_with(1));
  const bool roomy = view.full_names || room_with(2) >= (own_line ? 1 : kRoomyName);
  const std::string gap(roomy ? 2 : 1, ' ');
  const std::vector<std::string> names =
      names_of(all, shown, view, own_line ? terminal.width - kNameIndent : room_with(gap.size()));

  const std::string before_name = own_line ? '\n' + std::string(kNameIndent, ' ') : gap;
  const auto cells_of = [&](size_t row) { return fmt::format("{}", fmt::join(rows[row], gap)); };
  std::string text = terminal.bold(cells_of(0) + (own_line ? "" : gap + names_title)) + '\n';
  for (size_t i = 0; i < lines.size(); ++i) text += cells_of(i + 1) + before_name + names[i] + '\n';
  return text;
}

std::string format_graph(const Line& line) {
  constexpr std::string_view kPrefix = "graph ";
  if (line.graph.empty()) return kUnknown;
  return printable_ascii(line.graph.substr(line.graph.starts_with(kPrefix) ? kPrefix.size() : 0));
}

std::string render_graphs(const Run& run, std::span<const Line> graphs, const View& view,
                          const Terminal& terminal) {
  std::vector<Column> columns = {
      {"Total", format_total},
      {"Replays", format_launches},
      {"Sampled", [](const Line& line) { return format_count(line.replays.instrumented); }},
      {"Kernels",
       [](const Line& line) -> std::string {
         const double each =
             line.replays.kernel_launches / static_cast<double>(line.counts.launches);
         return each > 0 ? format_count(std::llround(each)) : kUnknown;
       }},
      {"Mean", time_cell(&Times::mean_ns)}};
  view.latency ? add_latency_columns(columns) : add_spread_columns(columns);
  add_place_columns(columns, run, view);
  const size_t shown = std::min(graphs.size(), view.top.value_or(kDefaultRows));
  std::string text = render_lines(graphs, shown, columns, "Graph", view, terminal);
  if (shown < graphs.size()) {
    const std::string more = format_count(graphs.size() - shown, "more graph", "more graphs");
    text +=
        terminal.faint(wrap(fmt::format("and {}; --top all shows them", more), terminal.width, 0));
  }
  return text + '\n';
}

}  // namespace

std::string render_table(const Run& run, const Summary& summary, const View& view,
                         const Terminal& terminal) {
  std::vector<Line> with_time;
  std::ranges::remove_copy_if(summary.lines, std::back_inserter(with_time),
                              &Line::is_timeless_graph);
  const std::span<const Line> all = with_time;
  const bool by_graph = view.by.contains(Dimension::graph) && !summary.graphs.empty();
  const auto shown = all.first(std::min(all.size(), view.top.value_or(kDefaultRows)));
  const double total_ns = summary.total_ns.value_or(0);
  std::string text = by_graph ? render_graphs(run, summary.graphs, view, terminal) : "";
  if (!shown.empty()) {
    std::vector<Column> columns;
    add_time_columns(columns, shown, total_ns);
    view.latency ? add_latency_columns(columns) : add_spread_columns(columns);
    add_place_columns(columns, run, view);
    if (by_graph) columns.push_back({"Graph", format_graph});
    if (view.by.contains(Dimension::shape)) add_shape_columns(columns, shown);
    if (std::ranges::any_of(shown, [](const Line& line) { return !marks_of(line).empty(); })) {
      columns.push_back({"", marks_of});
    }
    text += render_lines(all, shown.size(), columns, "Kernel", view, terminal);
  }
  if (shown.size() < all.size()) {
    double hidden_ns = 0;
    for (const Line& line : all.subspan(shown.size()))
      hidden_ns += line.times ? line.times->total_ns : 0;
    const std::string more =
        fmt::format("and {} with {} of the time; --top all shows them",
                    format_count(all.size() - shown.size(), "more row", "more rows"),
                    format_share(total_ns > 0 ? hidden_ns / total_ns : 0));
    text += terminal.faint(wrap(more, terminal.width, 0));
  }
  return text + (text.empty() ? "" : "\n") + render_footer(run, summary, view, shown, terminal);
}

}  // namespace gtime
