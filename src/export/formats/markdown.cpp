#include "report/markdown.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "export/export.hpp"
#include "export/writer.hpp"
#include "report/columns.hpp"
#include "report/labels.hpp"
#include "report/table.hpp"
#include "report/units.hpp"

namespace gtime {
namespace {

constexpr size_t kMarkdownNameWidth = 80;

// A host's name is the only text of a run that such a cell can hold.
std::string figure_cell(const std::string& text) {
  return text.find(':') != std::string::npos ? markdown_code(text) : text;
}

std::string markdown_section(const ExportJob& job, std::span<const ReportLine> lines,
                             const std::vector<Column>& columns, const char* title) {
  const std::span<const ReportLine> shown = top_of(lines, job.view);
  if (shown.empty()) return "";
  std::vector<KernelName> full_names;
  for (const ReportLine& line : lines) full_names.push_back({line.name, line.kind});
  const std::vector<std::string> names = short_names(full_names, kMarkdownNameWidth);
  const bool by_range = shown.front().origin && job.view.by.contains(Dimension::range);
  const bool by_site = shown.front().origin && job.view.by.contains(Dimension::site);

  std::vector<std::vector<std::string>> rows(1);
  for (const Column& column : columns) rows[0].push_back(column.title);
  if (by_range) rows[0].emplace_back("Range");
  if (by_site) rows[0].emplace_back("Site");
  rows[0].emplace_back(title);
  const std::vector<OriginNode>& origins = job.summary.origins;
  for (const ReportLine& line : shown) {
    std::vector<std::string>& row = rows.emplace_back();
    for (const Column& column : columns) row.push_back(figure_cell(column.cell(line)));
    const size_t origin = line.origin.value_or(0);
    if (by_range) row.push_back(markdown_code(joined(range_path(origins, origin), "/")));
    if (by_site) row.push_back(markdown_code(origins[origin].text()));
    row.push_back(markdown_code(job.view.full_names ? line.name : names[&line - lines.data()]));
  }
  std::string text = markdown_table(rows, rows[0].size() - columns.size());
  if (shown.size() < lines.size())
    text += fmt::format("And {}.\n\n",
                        format_count(lines.size() - shown.size(), "more row", "more rows"));
  return text;
}

}  // namespace

void export_markdown(ExportJob& job, const Destination& destination) {
  const Summary& summary = job.summary;
  std::vector<ReportLine> kernels;
  std::ranges::remove_copy_if(summary.lines, std::back_inserter(kernels),
                              &ReportLine::lacks_self_time);
  const std::span<const ReportLine> top_kernels = top_of(kernels, job.view);
  const std::span<const ReportLine> top_copies = top_of(summary.transfers, job.view);
  std::vector<ReportLine> shown(top_kernels.begin(), top_kernels.end());
  shown.insert(shown.end(), top_copies.begin(), top_copies.end());

  std::string text =
      fmt::format("### GPU time of {}\n\n", markdown_code(command_text(job.run.info.command)));
  if (job.view.by.contains(Dimension::graph))
    text += markdown_section(job, summary.graphs, graph_columns(job.run, job.view), "Graph");
  text += markdown_section(job, kernels, kernel_columns(job.run, summary, job.view, top_kernels),
                           "Kernel");
  text += markdown_section(job, summary.transfers, transfer_columns(job.run, job.view, top_copies),
                           "Copy");
  write_text(destination, text + markdown_block(footer_entries(job.run, summary, job.view, shown)));
}

}  // namespace gtime
