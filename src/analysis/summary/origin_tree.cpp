#include "analysis/summary/origin_tree.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gtime {
namespace {

class OriginIndex {
 public:
  size_t of_range(const ProcessRecord& record, uint32_t innermost) {
    std::vector<const Range*> path;
    for (const Range* range = find_by_id(record.ranges, innermost); range != nullptr;
         range = find_by_id(record.ranges, range->parent)) {
      path.push_back(range);
    }
    std::optional<size_t> origin;
    for (; !path.empty(); path.pop_back()) {
      origin =
          intern({.parent = origin, .domain = path.back()->domain, .label = path.back()->label});
    }
    return origin ? *origin : intern({.kind = OriginNode::Kind::no_range});
  }

  size_t of_site(std::optional<size_t> parent, const RunRow& row) {
    const ProcessRecord& record = row.process->record;
    OriginNode origin{.parent = parent, .kind = OriginNode::Kind::site};
    if (const CallStack* stack = find_by_id(record.stacks, row.stack)) {
      origin.site = sites_.site_of(*stack, record.modules, record.python_frames, row.kernel.second);
    }
    return intern(std::move(origin));
  }

  void add_visits(const ProcessRecord& record) {
    const auto visits = record.call_totals.by_kind.find(CallKind::range);
    if (visits == record.call_totals.by_kind.end()) return;
    for (const auto& [id, total] : visits->second) {
      if (!record.ranges.contains(id)) continue;
      const size_t origin = of_range(record, id);
      origins_[origin].visits.merge(total);
    }
  }

  OriginTree take() { return {std::move(origins_), sites_.warnings()}; }

 private:
  using Key = std::tuple<std::optional<size_t>, OriginNode::Kind, std::string_view,
                         std::string_view, CallSite>;

  size_t intern(OriginNode origin) {
    const auto [entry, is_new] = indexes_.try_emplace(
        {origin.parent, origin.kind, origin.domain, origin.label, origin.site}, origins_.size());
    if (is_new) origins_.push_back(std::move(origin));
    return entry->second;
  }

  CallSites sites_;
  std::map<Key, size_t> indexes_;
  std::vector<OriginNode> origins_;
};

size_t shared_ending(std::string_view one, std::string_view other) {
  return std::mismatch(one.rbegin(), one.rend(), other.rbegin(), other.rend()).first - one.rbegin();
}

// A project has many a model.py.
void shorten_files(std::vector<OriginNode>& origins) {
  std::map<std::string_view, std::set<std::string_view>> files_by_name;
  for (const OriginNode& origin : origins)
    files_by_name[file_name_of(origin.site.file)].insert(origin.site.file);
  for (OriginNode& origin : origins) {
    const std::string& file = origin.site.file;
    size_t shared = 0;
    for (const std::string_view other : files_by_name[file_name_of(file)]) {
      if (other != file) shared = std::max(shared, shared_ending(file, other));
    }
    origin.short_file =
        shared < file.size() ? file.substr(file.rfind('/', file.size() - shared - 1) + 1) : file;
  }
}

}  // namespace

void add_up_origins(std::vector<OriginNode>& origins, RunRows rows, const Estimator& estimator) {
  std::vector<Subtotal> kernels(origins.size());
  std::vector<Subtotal> transfers(origins.size());
  for (const RunRow& row : rows) {
    for (std::optional<size_t> at = row.origin; at; at = origins[*at].parent) {
      (row.is_transfer() ? transfers : kernels)[*at].add(row, estimator);
    }
  }
  for (size_t at = 0; at < origins.size(); ++at) {
    origins[at].kernels = kernels[at].line();
    origins[at].transfers = transfers[at].line();
    origins[at].kernels.visits = origins[at].visits;
    origins[at].kernels.has_rows = origins[at].kernels.has_rows || origins[at].visits.calls > 0;
  }
}

std::string OriginNode::text() const {
  if (kind == Kind::site) return site_text(site, short_file);
  if (kind == Kind::no_range) return "[no range]";
  return domain.empty() ? std::string(label) : fmt::format("{}:{}", domain, label);
}

OriginTree build_origin_tree(const Run& run, std::vector<RunRow>& rows,
                             const std::set<Dimension>& by) {
  OriginIndex index;
  for (RunRow& row : rows) {
    if (row.is_filtered_out()) continue;
    if (by.contains(Dimension::range)) row.origin = index.of_range(row.process->record, row.range);
    if (by.contains(Dimension::site)) row.origin = index.of_site(row.origin, row);
  }
  if (by.contains(Dimension::range)) {
    for (const Process& process : run.processes) index.add_visits(process.record);
  }
  OriginTree tree = index.take();
  shorten_files(tree.origins);
  return tree;
}

std::vector<std::string> range_path(const std::vector<OriginNode>& origins, size_t origin) {
  std::vector<std::string> path;
  for (std::optional<size_t> at = origin; at; at = origins[*at].parent) {
    if (origins[*at].kind == OriginNode::Kind::range) path.push_back(origins[*at].text());
  }
  std::ranges::reverse(path);
  return path;
}

}  // namespace gtime
