#pragma once

// The tree under which --by range, module, stack, site and op put a run's kernels, in that order.

#include "analysis/sites/call_sites.hpp"
#include "analysis/summary/grouping.hpp"

namespace gtime {

struct OriginNode {
  enum class Kind { range, no_range, module, no_module, frame, site, op, autograd_node, call };

  std::optional<size_t> parent;  // an earlier one
  Kind kind = Kind::range;
  std::string_view domain;
  std::string label;                  // empty for an operator that is unknown
  CallSite site;                      // of a site or a frame; empty if it is unknown
  const LibraryCall* call = nullptr;  // of any process that made it
  std::string short_file;  // as much of the end of the site's path as tells it from the others

  CallTotal visits;  // of a range, with their wall time

  // Of all that lies under it.
  ReportLine kernels;
  ReportLine transfers;

  // As --range takes it, or as tables show it.
  std::string text() const;
};

struct OriginTree {
  std::vector<OriginNode> origins;
  std::vector<std::string> warnings;
};

// Sets each row's origin. Processes share the nodes that have the same labels or the same site.
OriginTree build_origin_tree(const Run& run, std::vector<RunRow>& rows,
                             const std::set<Dimension>& by);
void add_up_origins(std::vector<OriginNode>& origins, RunRows rows, const Estimator& estimator);

// The texts of the nodes of one kind, from the root down to this node.
std::vector<std::string> origin_path(const std::vector<OriginNode>& origins, size_t origin,
                                     OriginNode::Kind kind);
// That node or the nearest above it of that kind, or null.
const OriginNode* origin_above(const std::vector<OriginNode>& origins, size_t origin,
                               OriginNode::Kind kind);

}  // namespace gtime
