#include "report/markdown.hpp"

#include <fmt/format.h>

#include "export/export.hpp"
#include "export/writer.hpp"
#include "report/labels.hpp"
#include "report/steps.hpp"
#include "report/table.hpp"
#include "report/units.hpp"

namespace gtime {
namespace {

constexpr size_t kMarkdownNameWidth = 80;

// A host's name is the only text of a run that such a cell can hold.
std::string figure_cell(const std::string& text) {
  return text.find(':') != std::string::npos ? markdown_code(text) : text;
}

std::string markdown_section(const ExportJob& job, const TextTable& table) {
  const auto& [lines, shown, columns, title] = table;
  if (shown.empty()) return "";
  std::vector<KernelName> full_names;
  for (const ReportLine& line : lines) full_names.push_back({line.mangled, line.kind});
  const std::vector<std::string> names = short_names(full_names, kMarkdownNameWidth);
  std::vector<OriginTitle> places;
  std::ranges::copy_if(kOriginTitles, std::back_inserter(places), [&](const OriginTitle& each) {
    return table.shown.front().origin && job.view.by.contains(each.dimension);
  });

  std::vector<std::vector<std::string>> rows(1);
  for (const Column& column : columns) rows[0].push_back(column.title);
  for (const OriginTitle& place : places) rows[0].emplace_back(place.title);
  rows[0].emplace_back(title);
  const std::vector<OriginNode>& origins = job.summary.origins;
  for (const ReportLine& line : shown) {
    std::vector<std::string>& row = rows.emplace_back();
    for (const Column& column : columns) row.push_back(figure_cell(column.cell(line)));
    for (const OriginTitle& place : places) {
      std::string text = joined(origin_path(origins, *line.origin, place.kind), "/");
      const LibraryCall* call = origins[*line.origin].call;
      if (place.dimension == Dimension::op && call != nullptr) text += ' ' + call_text(*call);
      row.push_back(markdown_code(text));
    }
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
  const ReportTables tables(job.run, job.summary, job.view);
  std::string text =
      fmt::format("### GPU time of {}\n\n", markdown_code(command_text(job.run.info.command)));
  if (const auto lead = lead_entries(job.run, job.summary); !lead.empty())
    text += markdown_block(lead) + '\n';
  for (const TextTable* table : {&tables.graphs, &tables.kernels, &tables.transfers})
    text += markdown_section(job, *table);
  text += markdown_block(footer_entries(job.run, job.summary, job.view, tables.shown));
  write_text(destination, text);
}

}  // namespace gtime
