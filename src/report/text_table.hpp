#pragma once

// A table of kernels, graphs or copies: its columns, the order of its lines, and its layout.

#include <functional>
#include <span>

#include "analysis/summary/summary.hpp"
#include "report/terminal.hpp"

namespace gtime {

struct Column {
  std::string title;
  std::function<std::string(const ReportLine&)> cell;
  bool adds_up = false;  // so that the line of a range or a site has it too
};

Column rank_column();
std::vector<Column> kernel_columns(const Run& run, const Summary& summary, const View& view,
                                   std::span<const ReportLine> shown);
std::vector<Column> graph_columns(const Run& run, const View& view);
std::vector<Column> transfer_columns(const Run& run, const View& view,
                                     std::span<const ReportLine> shown);

// The dimensions that make a tree, from its root.
struct OriginTitle {
  Dimension dimension;
  OriginNode::Kind kind;
  const char* title;
  const char* plural;
};
inline constexpr auto kOriginTitles = std::to_array<OriginTitle>(
    {{Dimension::range, OriginNode::Kind::range, "Range", "ranges"},
     {Dimension::module, OriginNode::Kind::module, "Module", "modules"},
     {Dimension::stack, OriginNode::Kind::frame, "Stack", "frames"},
     {Dimension::site, OriginNode::Kind::site, "Site", "sites"},
     {Dimension::op, OriginNode::Kind::op, "Operator", "operators and sizes"}});

struct OutlineEntry {
  const ReportLine* line = nullptr;
  std::string tree_prefix;             // what is drawn before its name
  std::optional<std::string> heading;  // for a range or a site
};

struct Outline {
  std::vector<OutlineEntry> entries;
  size_t hidden_origins = 0;
};

// Orders lines as a tree, under their ranges and call sites. It has all of `shown`, which is
// sorted, with the nodes that they are under; and the `max_origins` largest nodes. `subtotal`
// chooses a node's kernels or its copies.
Outline outline_of(std::span<const ReportLine> shown, const std::vector<OriginNode>& origins,
                   ReportLine OriginNode::*subtotal, size_t max_origins, SortKey sort);

struct TextTable {
  std::span<const ReportLine> lines;
  std::span<const ReportLine> shown;  // the first of them
  std::vector<Column> columns;
  std::string names_title;
};

// With the names last and as long as the terminal allows. Without `entries`, it is a flat list.
std::string render_text_table(const TextTable& table, const View& view, const Terminal& terminal,
                              std::vector<OutlineEntry> entries = {});

}  // namespace gtime
