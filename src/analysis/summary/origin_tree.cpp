#include "analysis/summary/origin_tree.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/attribution/torch_stacks.hpp"
#include "names/operators.hpp"

namespace gtime {
namespace {

using Kind = OriginNode::Kind;
using Parent = std::optional<size_t>;

class OriginIndex {
 public:
  size_t origin_of(const RunRow& row, const std::set<Dimension>& by) {
    Parent origin;
    if (by.contains(Dimension::range)) origin = of_ranges(row);
    if (by.contains(Dimension::module)) origin = of_modules(origin, row);
    if (by.contains(Dimension::stack)) origin = of_stack(origin, row, !by.contains(Dimension::op));
    if (by.contains(Dimension::site)) origin = of_site(origin, row);
    if (by.contains(Dimension::op)) origin = of_operator(origin, row);
    return *origin;
  }

  void add_visits(const ProcessRecord& record) {
    const auto visits = record.call_totals.by_kind.find(CallKind::range);
    if (visits == record.call_totals.by_kind.end()) return;
    for (const auto& [id, total] : visits->second) {
      if (!record.ranges.contains(id)) continue;
      const size_t origin = *of_range(record, id);
      origins_[origin].visits.merge(total);
    }
  }

  OriginTree take() { return {std::move(origins_), sites_.warnings()}; }

 private:
  using Key = std::tuple<Parent, Kind, std::string_view, std::string, CallSite, std::string,
                         std::string, CallSizes, bool>;

  Parent of_range(const ProcessRecord& record, uint32_t innermost) {
    std::vector<const Range*> path;
    for (const Range* range = find_by_id(record.ranges, innermost); range != nullptr;
         range = find_by_id(record.ranges, range->parent)) {
      path.push_back(range);
    }
    Parent origin;
    for (; !path.empty(); path.pop_back()) {
      origin =
          intern({.parent = origin, .domain = path.back()->domain, .label = path.back()->label});
    }
    return origin;
  }

  // Autograd's thread is in none of the ranges that the program pushed.
  size_t of_ranges(const RunRow& row) {
    const bool has_cause = row.is_backward && row.range == 0;
    const Parent origin = of_range(row.process->record, has_cause ? row.cause.range : row.range);
    if (has_cause && (row.cause.is_range_of_forward || !origin))
      return intern({.parent = origin, .label = kBackward});
    return origin ? *origin : intern({.kind = Kind::no_range});
  }

  size_t of_modules(Parent parent, const RunRow& row) {
    std::vector<std::string> path = module_path_of(
        row.process->record, {static_cast<uint16_t>(row.stack), row.is_backward, row.cause});
    if (path.empty()) return intern({.parent = parent, .kind = Kind::no_module});
    for (std::string& name : path)
      parent = intern({.parent = parent, .kind = Kind::module, .label = std::move(name)});
    return *parent;
  }

  // The node and the operator stand for the framework's frames.
  size_t of_stack(const Parent parent, const RunRow& row, bool with_operator) {
    const ProcessRecord& record = row.process->record;
    Parent origin = parent;
    const auto add = [&](std::string label, CallSite site = {}) {
      origin = intern({origin, Kind::frame, {}, std::move(label), std::move(site)});
    };
    const std::vector<CallSite> frames = sites_.frames_of(record, row.stack, row.kernel.second);
    if (row.is_backward && !(parent && origins_[*parent].label == kBackward)) add(kBackward);
    for (const CallSite& frame : frames) add("", frame);
    if (with_operator) {
      for (const std::string& name :
           {shown_node(row), sites_.operator_of(record, row.id, row.stack)}) {
        if (!name.empty()) add(name);
      }
    }
    if (origin == parent) add("");
    return *origin;
  }

  size_t of_site(Parent parent, const RunRow& row) {
    const ProcessRecord& record = row.process->record;
    OriginNode origin{.parent = parent, .kind = Kind::site};
    if (const CallStack* stack = find_by_id(record.stacks, row.stack)) {
      origin.site = sites_.site_of(*stack, record.modules, record.python_frames, row.kernel.second);
    }
    return intern(std::move(origin));
  }

  static std::string shown_node(const RunRow& row) {
    const std::string node = autograd_node_of(row.process->record, row.stack);
    return node == kAutogradEngine ? "autograd::engine" : node;
  }

  size_t of_operator(Parent parent, const RunRow& row) {
    std::string name = sites_.operator_of(row.process->record, row.id, row.stack);
    std::string node = shown_node(row);
    if (name.empty()) std::swap(name, node);
    size_t origin = intern({.parent = parent, .kind = Kind::op, .label = std::move(name)});
    if (!node.empty())
      origin = intern({.parent = origin, .kind = Kind::autograd_node, .label = std::move(node)});
    if (row.call == nullptr || call_text(*row.call).empty()) return origin;
    return intern({.parent = origin, .kind = Kind::call, .call = row.call});
  }

  size_t intern(OriginNode origin) {
    const LibraryCall call = origin.call != nullptr ? *origin.call : LibraryCall();
    const auto [entry, is_new] =
        indexes_.try_emplace({origin.parent, origin.kind, origin.domain, origin.label, origin.site,
                              call.function, call.type, call.sizes, call.is_folded},
                             origins_.size());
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
  switch (kind) {
    case Kind::no_range:
      return "[no range]";
    case Kind::no_module:
      return "[no module]";
    case Kind::op:
      return label.empty() ? kNoOperator : label;
    case Kind::autograd_node:
      return "in " + label;
    case Kind::call:
      return call_text(*call);
    case Kind::frame:
    case Kind::site:
      return label.empty() ? site_text(site, short_file) : label;
    default:
      return domain.empty() ? label : fmt::format("{}:{}", domain, label);
  }
}

OriginTree build_origin_tree(const Run& run, std::vector<RunRow>& rows,
                             const std::set<Dimension>& by) {
  OriginIndex index;
  for (RunRow& row : rows) {
    if (has_origins(by) && !row.is_filtered_out()) row.origin = index.origin_of(row, by);
  }
  if (by.contains(Dimension::range)) {
    for (const Process& process : run.processes) index.add_visits(process.record);
  }
  OriginTree tree = index.take();
  shorten_files(tree.origins);
  return tree;
}

const OriginNode* origin_above(const std::vector<OriginNode>& origins, size_t origin, Kind kind) {
  for (Parent at = origin; at; at = origins[*at].parent) {
    if (origins[*at].kind == kind) return &origins[*at];
  }
  return nullptr;
}

std::vector<std::string> origin_path(const std::vector<OriginNode>& origins, size_t origin,
                                     Kind kind) {
  std::vector<std::string> path;
  for (Parent at = origin; at; at = origins[*at].parent) {
    if (origins[*at].kind == kind) path.push_back(origins[*at].text());
  }
  std::ranges::reverse(path);
  return path;
}

}  // namespace gtime
