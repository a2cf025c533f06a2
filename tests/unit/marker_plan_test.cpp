#include "graph/marker_plan.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <set>

namespace gtime {
namespace {

using Kind = MarkerPlan::Kind;
using Links = std::vector<MarkerPlan::Link>;
constexpr uint32_t kSeeds = 300;

GraphLayout layout_of(const std::vector<NodeKind>& kinds, const Links& links) {
  GraphLayout layout;
  for (const NodeKind kind : kinds) layout.nodes.push_back({.kind = kind});
  layout.levels.push_back({.end = static_cast<uint32_t>(kinds.size())});
  for (const auto& [from, to, kind] : links) {
    layout.nodes[to].dependencies.push_back({from, kind});
    layout.nodes[to].is_programmatic |= kind == EdgeKind::programmatic;
    ++layout.nodes[from].dependents;
  }
  return layout;
}

// A random graph, its plan, and the edges that the plan leaves.
struct Planned {
  explicit Planned(uint32_t seed) {
    std::mt19937 random(seed);
    std::vector<NodeKind> kinds(1 + random() % 12);
    for (NodeKind& kind : kinds)
      kind = std::array{NodeKind::kernel, NodeKind::kernel, NodeKind::transfer,
                        NodeKind::other}[random() % 4];
    // The nodes of a graph need not be listed in an order in which they can run.
    std::vector<uint32_t> order(kinds.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    for (size_t to = 1; to < order.size(); ++to) {
      for (size_t from = 0; from < to; ++from) {
        if (random() % 8 >= (from + 1 == to ? 6U : 1U)) continue;
        const bool joins_kernels =
            kinds[order[from]] == NodeKind::kernel && kinds[order[to]] == NodeKind::kernel;
        original.push_back(
            {order[from], order[to],
             joins_kernels && random() % 3 == 0 ? EdgeKind::programmatic : EdgeKind::ordinary});
      }
    }
    layout = layout_of(kinds, original);
    plan = plan_markers(layout, {.has_stamps = true, .has_events = seed % 2 == 0});
    links = original;
    for (const MarkerPlan::Link& removed : plan.links[0].removed) {
      EXPECT_EQ(std::erase_if(links,
                              [&](const auto& link) {
                                return link.from == removed.from && link.to == removed.to &&
                                       link.kind == removed.kind;
                              }),
                1U);
    }
    links.insert(links.end(), plan.links[0].added.begin(), plan.links[0].added.end());
  }

  bool is_added(uint32_t node) const { return node >= layout.nodes.size(); }
  bool is_stamp(uint32_t node) const {
    return is_added(node) && plan.added_nodes[node - layout.nodes.size()].kind == Kind::stamp;
  }
  // The program's nodes that come right behind, past any markers. Each has whether it may overlap.
  std::set<std::pair<uint32_t, bool>> behind(uint32_t node, bool may_overlap = true) const {
    std::set<std::pair<uint32_t, bool>> found;
    for (const auto& [from, to, kind] : links) {
      if (from != node) continue;
      const bool overlaps = may_overlap && kind != EdgeKind::ordinary;
      is_added(to) ? found.merge(behind(to, overlaps)) : void(found.emplace(to, overlaps));
    }
    return found;
  }

  Links original;
  GraphLayout layout;
  MarkerPlan plan;
  Links links;
};

TEST(MarkerPlan, KeepsEachEdgeWithItsOverlapAndAddsNone) {
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    const Planned planned(seed);
    for (uint32_t node = 0; node < planned.layout.nodes.size(); ++node) {
      std::set<std::pair<uint32_t, bool>> expected;
      for (const auto& [from, to, kind] : planned.original) {
        if (from == node) expected.emplace(to, kind != EdgeKind::ordinary);
      }
      EXPECT_EQ(planned.behind(node), expected) << "seed " << seed;
      EXPECT_TRUE(planned.plan.markers.brackets[node] ||
                  planned.layout.nodes[node].kind != NodeKind::kernel);
    }
  }
}

TEST(MarkerPlan, AStampPrecedesOnlyKernelsOrTakesItsRoomWhileOneRuns) {
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    const Planned planned(seed);
    const auto is_kernel = [&](const std::pair<uint32_t, bool>& node) {
      return planned.layout.nodes[node.first].kind == NodeKind::kernel;
    };
    for (const auto& [from, to, kind] : planned.links) {
      if (!planned.is_stamp(to) || kind == EdgeKind::after_start) continue;
      const auto behind = planned.behind(to);
      // A programmatic edge has a kernel behind it, which is launched as early.
      const bool is_safe = kind == EdgeKind::programmatic ? std::ranges::any_of(behind, is_kernel)
                                                          : std::ranges::all_of(behind, is_kernel);
      EXPECT_TRUE(is_safe && !behind.empty()) << "seed " << seed;
    }
  }
}

TEST(MarkerPlan, ALineOfKernelsHasOneStampForEachBesidesTheFirstAndTheCalibration) {
  const GraphLayout line = layout_of(std::vector(3, NodeKind::kernel), {{0, 1}, {1, 2}});
  EXPECT_EQ(plan_markers(line, {.has_stamps = true}).markers.stamps, 5U);
  EXPECT_EQ(plan_markers(line, {.has_events = true}).markers.events, 4U);
}

TEST(GraphLayout, ForksThatFollowOneAnotherAreNoWiderThanOne) {
  const std::vector kernels(7, NodeKind::kernel);
  EXPECT_EQ(
      layout_of(kernels, {{0, 1}, {0, 2}, {1, 3}, {2, 3}, {3, 4}, {3, 5}, {4, 6}, {5, 6}}).width(),
      2U);
  EXPECT_EQ(layout_of(kernels, {{0, 1}, {0, 2}, {1, 3}, {1, 4}, {2, 5}, {2, 6}}).width(), 4U);
  EXPECT_EQ(layout_of(kernels, {}).width(), 7U);
}

}  // namespace
}  // namespace gtime
