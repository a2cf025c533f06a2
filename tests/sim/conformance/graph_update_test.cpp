#include <cudaTypedefs.h>

#include "graph_fixture.h"

namespace gtime::conformance {
namespace {

using GraphUpdates = GraphTest;

TEST_F(GraphUpdates, ReachOnlyLaterLaunchesAndNotTheSource) {
  CUgraph graph = make_line({1, 2}, kShortNs);
  CUgraphExec exec = instantiate(graph);
  EXPECT_CU(cuGraphLaunch(exec, nullptr));
  EXPECT_CU(set_salt(exec, nodes_of(graph)[1], 3));
  EXPECT_EQ(result_of(exec), mixed({1, 2, 1, 3}));
  EXPECT_EQ(result_of(instantiate(graph)), mixed({1, 2}));
}

TEST_F(GraphUpdates, TakeOnlyTheNodesOfTheSource) {
  CUgraph graph = make_line({1});
  CUgraph fresh = make_line({2});
  CUgraphExec exec = instantiate(graph);
  EXPECT_CU(update(exec, fresh));
  EXPECT_EQ(set_salt(exec, nodes_of(fresh).front(), 3), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(set_salt(exec, nodes_of(clone_of(graph)).front(), 3), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(result_of(exec), mixed({2}));
  EXPECT_CU(set_salt(exec, nodes_of(graph).front(), 3));
  EXPECT_EQ(result_of(exec), mixed({3}));
}

TEST_F(GraphUpdates, ReachIntoChildren) {
  CUgraph graph = make_graph();
  CUgraph pattern = make_line({1, 2});
  CUgraphNode child = add_child(graph, pattern);
  CUgraphExec exec = instantiate(graph);
  EXPECT_EQ(set_salt(exec, nodes_of(pattern).front(), 3), CUDA_ERROR_INVALID_VALUE);
  EXPECT_CU(set_salt(exec, nodes_of(child_of(child)).front(), 3));
  EXPECT_EQ(result_of(exec), mixed({3, 2}));
  EXPECT_CU(cuGraphExecChildGraphNodeSetParams(exec, child, make_line({4, 5})));
  EXPECT_NE(cuGraphExecChildGraphNodeSetParams(exec, child, make_line({6})), CUDA_SUCCESS);
  EXPECT_EQ(result_of(exec), mixed({4, 5}));
}

TEST_F(GraphUpdates, LeaveADisabledNodeDisabled) {
  CUgraph graph = make_line({1, 2});
  CUgraphNode node = nodes_of(graph).front();
  CUgraphExec exec = instantiate(graph);
  EXPECT_CU(cuGraphNodeSetEnabled(exec, node, 0));
  EXPECT_CU(update(exec, make_line({3, 4})));
  EXPECT_CU(set_salt(exec, node, 5));
  unsigned enabled = 1;
  EXPECT_CU(cuGraphNodeGetEnabled(exec, node, &enabled));
  EXPECT_EQ(enabled, 0);
  EXPECT_EQ(result_of(exec), mixed({4}));
  EXPECT_CU(cuGraphNodeSetEnabled(exec, node, 1));
  EXPECT_EQ(result_of(exec), mixed({5, 4}));
}

TEST_F(GraphUpdates, PairNodesByEdgesAndNotByInsertion) {
  CUgraph graph = make_line({1, 2});
  CUgraphExec exec = instantiate(graph);
  CUgraph backwards = make_graph();
  CUgraphNode last = add_mix(backwards, 4);
  CUgraphNode first = add_mix(backwards, 3);
  ASSERT_CU(cuGraphAddDependencies(backwards, &first, &last, nullptr, 1));
  EXPECT_CU(update(exec, backwards));
  EXPECT_EQ(result_of(exec), mixed({3, 4}));
}

TEST_F(GraphUpdates, PickUpChangesToTheSource) {
  CUgraph graph = make_line({1});
  CUgraphNode child = add_child(graph, make_line({2}), nodes_of(graph));
  CUgraphExec exec = instantiate(graph);
  EXPECT_CU(set_salt(nodes_of(graph).front(), 3));
  EXPECT_CU(set_salt(nodes_of(child_of(child)).front(), 4));
  EXPECT_EQ(result_of(exec), mixed({1, 2}));
  EXPECT_CU(update(exec, graph));
  EXPECT_EQ(result_of(exec), mixed({3, 4}));
}

TEST_F(GraphUpdates, ThatAreRefusedChangeNothing) {
  CUgraphExec exec = instantiate(make_line({1, 2}));
  CUgraphNode culprit = nullptr;
  CUgraphExecUpdateResult reason{};
  const auto older_update = resolve<PFN_cuGraphExecUpdate_v10020>("cuGraphExecUpdate", 10020);
  EXPECT_EQ(older_update(exec, make_line({3, 4, 5}), &culprit, &reason),
            CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  EXPECT_NE(reason, CU_GRAPH_EXEC_UPDATE_SUCCESS);

  CUgraph other_type = make_graph();
  add_mix(other_type, 4, {add_record(other_type, make_event())});
  EXPECT_EQ(update(exec, other_type), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  EXPECT_EQ(result_of(exec), mixed({1, 2}));
}

TEST_F(GraphUpdates, ChangeFillsAndCopies) {
  CUdeviceptr spare = 0;
  ASSERT_CU(cuMemAlloc(&spare, 512));
  ASSERT_CU(cuMemsetD32(spare, 9, 128));
  CUDA_MEMSET_NODE_PARAMS fill{.dst = spare, .value = 1, .elementSize = 4, .width = 2, .height = 1};
  CUDA_MEMCPY3D copy{.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                     .srcDevice = spare,
                     .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                     .dstDevice = cell_,
                     .WidthInBytes = 8,
                     .Height = 1,
                     .Depth = 1};
  CUgraph graph = make_graph();
  CUgraphNode fill_node = nullptr;
  CUgraphNode copy_node = nullptr;
  ASSERT_CU(cuGraphAddMemsetNode(&fill_node, graph, nullptr, 0, &fill, context_));
  ASSERT_CU(cuGraphAddMemcpyNode(&copy_node, graph, &fill_node, 1, &copy, context_));
  CUgraphExec exec = instantiate(graph);
  EXPECT_EQ(result_of(exec), 0x1'0000'0001);
  fill.value = 2;
  EXPECT_CU(cuGraphExecMemsetNodeSetParams(exec, fill_node, &fill, context_));
  EXPECT_EQ(result_of(exec), 0x2'0000'0002);
  copy.srcDevice += 256;
  EXPECT_CU(cuGraphExecMemcpyNodeSetParams(exec, copy_node, &copy, context_));
  EXPECT_EQ(result_of(exec), 0x9'0000'0009);
}

TEST_F(GraphUpdates, GiveARecordNodeAnotherEvent) {
  CUgraph graph = make_line({1}, kShortNs);
  CUevent first = make_event();
  CUevent second = make_event();
  CUgraphNode node = add_record(graph, first, nodes_of(graph));
  CUgraphExec exec = instantiate(graph);
  EXPECT_CU(cuGraphLaunch(exec, nullptr));
  EXPECT_CU(cuGraphExecEventRecordNodeSetEvent(exec, node, second));
  EXPECT_CU(cuGraphLaunch(exec, nullptr));
  EXPECT_GE(elapsed_ns(first, second), at_least(kShortNs));
}

}  // namespace
}  // namespace gtime::conformance
