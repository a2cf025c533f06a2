#include "export/variants.hpp"

#include <algorithm>

#include "names/demangle.hpp"
#include "report/labels.hpp"

namespace gtime {

namespace {

// What `text_of` gives for nearly all of a row's launches, or else nothing.
template <class TextOf>
std::string usual_text(const RunRow& row, const TextOf& text_of) {
  constexpr double kNearlyAll = 0.9;
  const AttributionShares* shares = find_by_id(row.process->attributions, row.id);
  if (shares == nullptr) return clean_text(text_of(Attribution()));
  std::map<std::string, double> by_text;
  for (const auto& [attribution, share] : *shares) {
    const std::string text = text_of(attribution);
    if ((by_text[text] += share) >= kNearlyAll) return clean_text(text);
  }
  return "";
}

void add_operator(Variant& variant, CallSites& sites) {
  const RunRow& row = *variant.row;
  const ProcessRecord& record = row.process->record;
  variant.op = usual_text(
      row, [&](const Attribution& each) { return sites.operator_of(record, row.id, each.stack); });
  variant.module = usual_text(
      row, [&](const Attribution& each) { return joined(module_path_of(record, each), "/"); });
  if (row.call != nullptr) variant.size = clean_text(call_text(*row.call));
}

}  // namespace

uint64_t Variant::mean_bytes() const {
  return row->totals->bytes / std::max<uint64_t>(1, row->unfiltered_launches());
}

Variants::Variants(const Run& run) : rows_(rows_of(run, false)) {
  origins = build_origin_tree(run, rows_, {Dimension::range, Dimension::site}).origins;
  for (const OriginNode& origin : origins) labels.push_back(clean_text(origin.text()));
  std::set<const Kernel*> split_graphs;
  for (const RunRow& row : rows_) {
    if (row.is_within_graph() && row.times->count > 0) split_graphs.insert(row.graph);
  }

  std::map<KernelKey, size_t> name_indexes;
  CallSites sites;
  for (const RunRow& row : rows_) {
    if (!row.origin) continue;
    const auto [name, is_new] = name_indexes.try_emplace(row.kernel, names.size());
    if (is_new) names.push_back({row.kernel, clean_text(demangle(row.kernel.second))});
    Variant variant{.index = all.size(),
                    .row = &row,
                    .name = name->second,
                    .site = origins[*row.origin].site != CallSite() ? labels[*row.origin] : "",
                    .graph = row.is_within_graph() ? clean_text(row.graph->mangled.text()) : "",
                    .holds_kernels = row.is_graph() && split_graphs.contains(row.graph)};
    for (std::optional<size_t> at = row.origin; at; at = origins[*at].parent) {
      if (origins[*at].kind == OriginNode::Kind::range) variant.ranges.push_back(*at);
    }
    std::ranges::reverse(variant.ranges);
    std::optional<MaxResources> resources;
    add_resources(resources, row);
    if (resources) variant.resources = resources->most;
    add_operator(variant, sites);
    all.push_back(std::move(variant));
  }
  for (const Process& process : run.processes) by_row_[&process];
  for (const Variant& variant : all) by_row_[variant.row->process][variant.row->id] = &variant;
}

}  // namespace gtime
