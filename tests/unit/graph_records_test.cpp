#include <cxxabi.h>
#include <gtest/gtest.h>

#include "graph/run_order.hpp"
#include "hip/graph_packets.hpp"
#include "hip/record_names.hpp"

namespace gtime::hip {
namespace {

using Lengths = std::vector<int64_t>;

constexpr DispatchTime kFirst{100, 110}, kSecond{120, 150}, kThird{160, 200}, kBarrier{200, 201};

Lengths mended_ns(const std::vector<DispatchTime>& times, DispatchTime last_asked) {
  std::vector<ActivityRecord> records;
  records.reserve(times.size());
  for (const auto& [begin_ns, end_ns] : times) {
    records.push_back(
        {.begin_ns = static_cast<int64_t>(begin_ns), .end_ns = static_cast<int64_t>(end_ns)});
  }
  mend_times(records, last_asked);
  Lengths lengths_ns;
  lengths_ns.reserve(records.size());
  for (const ActivityRecord& record : records)
    lengths_ns.push_back(record.has_time() ? record.end_ns - record.begin_ns : -1);
  return lengths_ns;
}

TEST(GraphPackets, LeavesRightTimesAlone) {
  for (const DispatchTime last_asked : {kBarrier, kThird, DispatchTime()})
    EXPECT_EQ(mended_ns({kFirst, kSecond, kThird}, last_asked), (Lengths{10, 30, 40}));
}

TEST(GraphPackets, TakesTheBarrierOutWhereverItIs) {
  EXPECT_EQ(mended_ns({kBarrier, kFirst, kSecond}, kThird), (Lengths{10, 30, 40}));
  EXPECT_EQ(mended_ns({kFirst, kSecond, kBarrier}, kThird), (Lengths{10, 30, 40}));
  EXPECT_EQ(mended_ns({kBarrier}, kThird), (Lengths{40}));
}

TEST(GraphPackets, GivesTheLastKernelNoTimeRatherThanTheBarriers) {
  EXPECT_EQ(mended_ns({kBarrier, kFirst, kSecond}, {}), (Lengths{10, 30, -1}));
}

TEST(GraphPackets, HoldsALaunchBackWhileItsRecordsCome) {
  constexpr int64_t kSecondNs = 1'000'000'000;
  GraphPackets packets(version_of(7, 2));
  std::vector<ActivityRecord> records;
  packets.begin(7, {});
  for (const int64_t now_ns : {kSecondNs, 2 * kSecondNs}) {
    packets.add({.correlation_id = 7, .begin_ns = 1, .end_ns = 2});
    packets.take_complete(now_ns, records);
    EXPECT_TRUE(records.empty());
  }
  packets.take_complete(3 * kSecondNs, records);
  EXPECT_EQ(records.size(), 2);
}

// Adds a kernel to the layout's last level.
void add(GraphLayout& layout, const char* name, uint32_t width,
         const std::vector<uint32_t>& after) {
  GraphNode node{.kernel = std::make_shared<GraphKernel>(GraphKernel{name}),
                 .shape = {.grid = {width}},
                 .kind = NodeKind::kernel};
  for (const uint32_t before : after) {
    node.dependencies.push_back({before});
    ++layout.nodes[before].dependents;
  }
  layout.nodes.push_back(node);
  layout.levels.back().end = static_cast<uint32_t>(layout.nodes.size());
}

TEST(RunOrder, TellsWhichKernelsOfOneNameCannotBeToldApart) {
  GraphLayout layout{.levels = {{}}};
  add(layout, "ordered", 1, {});
  add(layout, "alike", 1, {0});
  add(layout, "alike", 1, {0});
  add(layout, "rival", 1, {1});
  add(layout, "rival", 2, {2});
  add(layout, "ordered", 2, {3});
  EXPECT_EQ(RunOrder(layout).unordered, std::set<std::string_view>{"rival"});
}

TEST(RecordNames, ARecordGetsItsMangledNameFromEitherForm) {
  constexpr const char* kMangled = "_ZN7algebra5scaleIfLi4EEEvmPT_";
  RecordNames names(abi::__cxa_demangle);
  names.add(kMangled);
  names.add("work");
  const auto restored = [&](const char* name) {
    std::vector<ActivityRecord> records{{.name = hash_of_name(name)}};
    names.restore(records);
    return records[0].name;
  };
  // As ROCm 7.2.4 gives it.
  EXPECT_EQ(restored("void algebra::scale<float, 4>(unsigned long, float*)"),
            hash_of_name(kMangled));
  for (const char* name : {kMangled, "work", "unknown"})
    EXPECT_EQ(restored(name), hash_of_name(name));
}

TEST(RunOrder, PutsAChildsKernelsInItsPlace) {
  GraphLayout layout{.levels = {{}}};
  add(layout, "work", 1, {});
  add(layout, "", 0, {0});
  add(layout, "work", 3, {1});
  layout.nodes[1].kernel.reset();
  layout.nodes[1].kind = NodeKind::child;
  layout.nodes[1].child_level = 1;
  layout.levels.push_back({.parent = 1, .begin = 3});
  add(layout, "work", 2, {});
  const RunOrder order(layout);
  EXPECT_EQ(order.nodes, (std::vector<uint32_t>{0, 3, 1, 2}));
  EXPECT_TRUE(order.unordered.empty());
}

}  // namespace
}  // namespace gtime::hip
