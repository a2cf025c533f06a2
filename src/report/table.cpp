#include "report/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "report/footer.hpp"
#include "report/text_table.hpp"
#include "report/units.hpp"

namespace gtime {
namespace {

constexpr size_t kDefaultRows = 20;

size_t max_rows(const View& view) { return view.top.value_or(kDefaultRows); }

std::string title_of(std::string_view leaves, const View& view) {
  return fmt::format("{}{}{}", view.by.contains(Dimension::range) ? "Range / " : "",
                     view.by.contains(Dimension::site) ? "Site / " : "", leaves);
}

std::string omission(const std::vector<std::string>& parts, const Terminal& terminal) {
  if (parts.empty()) return "";
  const std::string text = fmt::format("and {}; --top all shows them", fmt::join(parts, ", and "));
  return terminal.faint(wrap(text, terminal.width, 0));
}

std::string more_rows(std::span<const ReportLine> hidden, double total_ns) {
  double hidden_ns = 0;
  for (const ReportLine& line : hidden) hidden_ns += line.total_ns();
  return fmt::format("{} with {} of the time", format_count(hidden.size(), "more row", "more rows"),
                     format_share(total_ns > 0 ? hidden_ns / total_ns : 0));
}

// A table of kernels or of copies.
struct Section {
  std::span<const ReportLine> lines;
  std::vector<Column> columns;
  const char* title;
  ReportLine OriginNode::*subtotal;
  double total_ns;
};

std::string render_section(const Section& section, const Summary& summary, const View& view,
                           const Terminal& terminal) {
  if (section.lines.empty()) return "";
  const std::span<const ReportLine> shown = top_of(section.lines, view);
  const Outline outline =
      outline_of(shown, summary.origins, section.subtotal, max_rows(view), view.sort);
  std::vector<std::string> hidden;
  if (shown.size() < section.lines.size()) {
    hidden.push_back(more_rows(section.lines.subspan(shown.size()), section.total_ns));
  }
  if (outline.hidden_origins > 0) {
    const char* kind = !view.by.contains(Dimension::site)    ? "ranges"
                       : !view.by.contains(Dimension::range) ? "sites"
                                                             : "ranges and sites";
    hidden.push_back(fmt::format("{} of the {}", format_count(outline.hidden_origins), kind));
  }
  const TextTable table{section.lines, shown.size(), outline.entries, section.columns,
                        title_of(section.title, view)};
  return (shown.empty() ? "" : render_text_table(table, view, terminal)) +
         omission(hidden, terminal) + '\n';
}

std::string render_graphs(const Run& run, std::span<const ReportLine> graphs, const View& view,
                          const Terminal& terminal) {
  if (!view.by.contains(Dimension::graph) || graphs.empty()) return "";
  TextTable table{graphs, top_of(graphs, view).size(), {}, graph_columns(run, view), "Graph"};
  for (const ReportLine& line : graphs.first(table.shown)) table.entries.push_back({&line});
  std::vector<std::string> hidden;
  if (table.shown < graphs.size()) {
    hidden.push_back(format_count(graphs.size() - table.shown, "more graph", "more graphs"));
  }
  return render_text_table(table, view, terminal) + omission(hidden, terminal) + '\n';
}

}  // namespace

std::span<const ReportLine> top_of(std::span<const ReportLine> lines, const View& view) {
  return lines.first(std::min(lines.size(), max_rows(view)));
}

std::string render_table(const Run& run, const Summary& summary, const View& view,
                         const Terminal& terminal) {
  std::span<const ReportLine> kernels = summary.lines;
  std::vector<ReportLine> with_times;
  if (!summary.graphs.empty()) {
    std::ranges::remove_copy_if(kernels, std::back_inserter(with_times),
                                &ReportLine::lacks_self_time);
    kernels = with_times;
  }
  const std::span<const ReportLine> top_kernels = top_of(kernels, view);
  const std::span<const ReportLine> top_transfers = top_of(summary.transfers, view);
  const Section of_kernels{kernels, kernel_columns(run, summary, view, top_kernels), "Kernel",
                           &OriginNode::kernels, summary.total_ns.value_or(0)};
  const Section of_transfers{summary.transfers, transfer_columns(run, view, top_transfers), "Copy",
                             &OriginNode::transfers, summary.all_transfers.total_ns()};
  std::vector<ReportLine> shown(top_kernels.begin(), top_kernels.end());
  shown.insert(shown.end(), top_transfers.begin(), top_transfers.end());
  return render_graphs(run, summary.graphs, view, terminal) +
         render_section(of_kernels, summary, view, terminal) +
         render_section(of_transfers, summary, view, terminal) +
         render_footer(run, summary, view, shown, terminal);
}

}  // namespace gtime
