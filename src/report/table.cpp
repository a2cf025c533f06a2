#include "report/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "report/findings.hpp"
#include "report/footer.hpp"
#include "report/steps.hpp"
#include "report/units.hpp"

namespace gtime {
namespace {

constexpr size_t kDefaultRows = 20;

size_t max_rows(const View& view) { return view.top.value_or(kDefaultRows); }

std::string title_of(std::string_view leaves, const View& view) {
  std::string title;
  for (const OriginTitle& each : kOriginTitles) {
    if (view.by.contains(each.dimension)) title += fmt::format("{} / ", each.title);
  }
  return title.append(leaves);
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
std::string render_section(TextTable table, ReportLine OriginNode::*subtotal, double total_ns,
                           const Summary& summary, const View& view, const Terminal& terminal) {
  if (table.lines.empty()) return "";
  const Outline outline =
      outline_of(table.shown, summary.origins, subtotal, max_rows(view), view.sort);
  std::vector<std::string> hidden;
  if (table.shown.size() < table.lines.size())
    hidden.push_back(more_rows(table.lines.subspan(table.shown.size()), total_ns));
  if (outline.hidden_origins > 0) {
    std::vector<std::string> kinds;
    for (const OriginTitle& each : kOriginTitles) {
      if (view.by.contains(each.dimension)) kinds.emplace_back(each.plural);
    }
    hidden.push_back(fmt::format("{} of the {}", format_count(outline.hidden_origins),
                                 fmt::join(kinds, " and ")));
  }
  table.names_title = title_of(table.names_title, view);
  return (table.shown.empty() ? "" : render_text_table(table, view, terminal, outline.entries)) +
         omission(hidden, terminal) + '\n';
}

std::string render_graphs(const TextTable& table, const View& view, const Terminal& terminal) {
  if (table.lines.empty()) return "";
  std::vector<std::string> hidden;
  if (const size_t more = table.lines.size() - table.shown.size(); more > 0)
    hidden.push_back(format_count(more, "more graph", "more graphs"));
  return render_text_table(table, view, terminal) + omission(hidden, terminal) + '\n';
}

// How many of the first rows. Those that only load a model are no part of the step.
size_t copies_that_matter(const Run& run, const Summary& summary) {
  constexpr size_t kMostCopies = 2;
  const Process* process = run.main_process();
  const StepAnalysis* steps =
      process != nullptr && process->steps->repeats ? &*process->steps : nullptr;
  const auto matters = [&](const ReportLine& line) {
    if (steps == nullptr || !line.per_step)
      return line.total_ns() >= kNoticeableShare * summary.total_ns.value_or(0);
    return line.per_step->ns >= kNoticeableShare / 2 * static_cast<double>(steps->median_ns);
  };
  size_t count = std::min(kMostCopies, summary.transfers.size());
  while (count > 0 && !matters(summary.transfers[count - 1])) --count;
  return count;
}

std::string render_with(const Run& run, const Summary& summary, const View& view,
                        const Terminal& terminal, size_t max_copies, size_t findings) {
  ReportTables tables(run, summary, view);
  if (max_copies < tables.transfers.shown.size()) {
    tables.shown.resize(tables.kernels.shown.size() + max_copies);
    tables.transfers.lines = tables.transfers.shown = tables.transfers.shown.first(max_copies);
  }
  const std::string lead = render_entries(lead_entries(run, summary, findings), terminal);
  const bool shows_waits = view.details || view.by.contains(Dimension::site);
  return (lead.empty() ? "" : lead + '\n') + render_graphs(tables.graphs, view, terminal) +
         render_section(tables.kernels, &OriginNode::kernels, summary.total_ns.value_or(0), summary,
                        view, terminal) +
         render_section(tables.transfers, &OriginNode::transfers, summary.all_transfers.total_ns(),
                        summary, view, terminal) +
         (shows_waits ? render_waits(run, max_rows(view), terminal) : "") +
         render_footer(run, summary, view, tables.shown, terminal);
}

}  // namespace

ReportTables::ReportTables(const Run& run, const Summary& summary, const View& view) {
  const auto top_of = [&](std::span<const ReportLine> lines) {
    return lines.first(std::min(lines.size(), max_rows(view)));
  };
  std::span<const ReportLine> lines = summary.lines;
  if (!summary.graphs.empty()) {
    std::ranges::remove_copy_if(lines, std::back_inserter(with_self_time),
                                &ReportLine::lacks_self_time);
    lines = with_self_time;
  }
  if (view.by.contains(Dimension::graph))
    graphs = {summary.graphs, top_of(summary.graphs), graph_columns(run, view), "Graph"};
  kernels = {lines, top_of(lines), kernel_columns(run, summary, view, top_of(lines)), "Kernel"};
  lines = summary.transfers;
  transfers = {lines, top_of(lines), transfer_columns(run, view, top_of(lines)), "Copy"};
  shown.assign(kernels.shown.begin(), kernels.shown.end());
  shown.insert(shown.end(), transfers.shown.begin(), transfers.shown.end());
}

std::string render_table(const Run& run, const Summary& summary, const View& view,
                         const Terminal& terminal) {
  constexpr ptrdiff_t kScreenLines = 24;
  constexpr size_t kFewestRows = 3;
  if (view.details || view.top || !view.by.empty()) {
    // The tree of a few small copies would be as long as that of the kernels.
    const bool has_copies = view.details || !is_of_model(view.by) ||
                            summary.all_transfers.total_ns() >= summary.total_ns.value_or(0) / 100;
    return render_with(run, summary, view, terminal, has_copies ? SIZE_MAX : 0, kShownFindings);
  }
  // A screenful: the kernels' rows give way, and then the lesser findings.
  const size_t copies = copies_that_matter(run, summary);
  size_t findings = kShownFindings;
  for (View fitted = view;;) {
    std::string text = render_with(run, summary, fitted, terminal, copies, findings);
    const ptrdiff_t excess = std::ranges::count(text, '\n') - kScreenLines;
    const size_t rows = std::min(max_rows(fitted), summary.lines.size());
    if (excess <= 0 || (rows <= kFewestRows && --findings == 0)) return text;
    // A row may take two lines.
    if (rows > kFewestRows)
      fitted.top = rows - std::min<size_t>(rows - kFewestRows, (excess + 1) / 2);
  }
}

}  // namespace gtime
