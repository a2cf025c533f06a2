// The ranges, modules, stacks, sites and operators of the JSON report.

#include <algorithm>
#include <numeric>

#include "report/work.hpp"

namespace gtime {
namespace {

using Kind = OriginNode::Kind;

std::vector<size_t> largest_first(const std::vector<OriginNode>& origins) {
  std::vector<size_t> order(origins.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](size_t at) { return origins[at].kernels.total_ns(); });
  return order;
}

Json label_above(const Summary& summary, size_t origin, Kind kind) {
  const OriginNode* node = origin_above(summary.origins, origin, kind);
  return node != nullptr ? text_or_null(node->label) : Json();
}

// Down to the dimension whose nodes are of the kind `last`.
void add_place(Json& object, const Summary& summary, size_t origin, const View& view, Kind last) {
  const auto has = [&](Dimension dimension, Kind kind) {
    return view.by.contains(dimension) && kind <= last;
  };
  const auto path = [&](Kind kind) { return origin_path(summary.origins, origin, kind); };
  if (has(Dimension::range, Kind::range)) object["range"] = path(Kind::range);
  if (has(Dimension::module, Kind::module)) object["module"] = path(Kind::module);
  if (has(Dimension::stack, Kind::frame)) object["stack"] = path(Kind::frame);
  if (has(Dimension::site, Kind::site)) {
    const OriginNode& node = *origin_above(summary.origins, origin, Kind::site);
    object["site"] = site_json(node.site, node.text());
  }
  if (has(Dimension::op, Kind::op)) object["op"] = label_above(summary, origin, Kind::op);
}

void add_totals(Json& object, const OriginNode& origin) {
  object.update(subtotal_json(origin.kernels));
  add_work(object, origin.kernels.work);
  object["copy_totals"] = transfer_subtotal_json(origin.transfers);
}

Json node_json(const Summary& summary, size_t at, const View& view) {
  const OriginNode& origin = summary.origins[at];
  Json object;
  add_place(object, summary, at, view, origin.kind);
  if (origin.kind == Kind::range) {
    object.update(
        Json{{"label", origin.label},
             {"domain", text_or_null(origin.domain)},
             {"visits", origin.visits.calls},
             {"wall_ns", origin.visits.calls > 0 ? Json(origin.visits.total_ns) : Json()}});
  }
  if (origin.kind == Kind::frame) object["frame"] = site_json(origin.site, origin.text());
  add_totals(object, origin);
  return object;
}

// Each operator has the lists of its nodes in the backward pass and of its sizes.
void add_parts_of_operators(Json& operators, const Summary& summary,
                            const std::vector<size_t>& order) {
  std::map<const OriginNode*, Json*> objects;
  for (const size_t at : order) {
    if (summary.origins[at].kind != Kind::op) continue;
    Json& object = operators[objects.size()];
    object["backward"] = Json::array();
    object["shapes"] = Json::array();
    objects[&summary.origins[at]] = &object;
  }
  for (const size_t at : order) {
    const OriginNode& origin = summary.origins[at];
    if (origin.kind <= Kind::op) continue;
    Json object = {{"autograd_node", label_above(summary, at, Kind::autograd_node)}};
    if (origin.kind == Kind::call) {
      object["call"] = call_json(origin.call);
      object["calls"] = std::llround(origin.kernels.work.calls);
    }
    add_totals(object, origin);
    Json& of_operator = *objects.at(origin_above(summary.origins, at, Kind::op));
    of_operator[origin.kind == Kind::call ? "shapes" : "backward"].push_back(std::move(object));
  }
}

}  // namespace

void add_origin(Json& object, const Summary& summary, size_t origin, const View& view) {
  add_place(object, summary, origin, view, Kind::call);
  if (!view.by.contains(Dimension::op)) return;
  object["autograd_node"] = label_above(summary, origin, Kind::autograd_node);
  object["call"] = call_json(summary.origins[origin].call);
}

void add_origin_lists(Json& report, const Summary& summary, const View& view) {
  constexpr std::array kKeys = {"ranges", "modules", "stacks", "sites", "ops"};
  const std::vector<size_t> order = largest_first(summary.origins);
  for (size_t i = 0; i < kOriginTitles.size(); ++i) {
    if (!view.by.contains(kOriginTitles[i].dimension)) continue;
    Json& list = report[kKeys[i]] = Json::array();
    for (const size_t at : order) {
      if (summary.origins[at].kind == kOriginTitles[i].kind)
        list.push_back(node_json(summary, at, view));
    }
    if (kOriginTitles[i].kind == Kind::op) add_parts_of_operators(list, summary, order);
  }
}

}  // namespace gtime
