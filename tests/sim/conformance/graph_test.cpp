// Building, reading, cloning and launching graphs.

#include <cudaTypedefs.h>

#include "graph_fixture.h"

namespace gtime::conformance {
namespace {

using GraphBuilding = GraphTest;
using GraphClones = GraphTest;
using GraphLaunches = GraphTest;

CUresult try_clone(CUgraph graph) {
  CUgraph clone = nullptr;
  const CUresult result = cuGraphClone(&clone, graph);
  return result == CUDA_SUCCESS ? cuGraphDestroy(clone) : result;
}

TEST_F(GraphBuilding, EdgesAddedLaterDecideTheOrder) {
  CUgraph graph = make_graph();
  const Nodes nodes{add_mix(graph, 1), add_mix(graph, 2)};
  EXPECT_CU(cuGraphAddDependencies(graph, &nodes[1], &nodes[0], nullptr, 1));
  EXPECT_EQ(cuGraphAddDependencies(graph, &nodes[1], &nodes[0], nullptr, 1),
            CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(result_of(instantiate(graph)), mixed({2, 1}));
  EXPECT_EQ(nodes_of(graph), nodes);
}

TEST_F(GraphBuilding, DependenciesKeepTheirOrderAndEdgesGoBySource) {
  CUgraph graph = make_graph();
  const Nodes roots{add_mix(graph, 1), add_mix(graph, 2)};
  CUgraphNode join = add_mix(graph, 3, {roots[1], roots[0]});
  Nodes from(2);
  Nodes to(2);
  size_t count = 2;
  EXPECT_CU(cuGraphNodeGetDependencies(join, from.data(), nullptr, &count));
  EXPECT_EQ(from, (Nodes{roots[1], roots[0]}));
  EXPECT_CU(cuGraphGetEdges(graph, from.data(), to.data(), nullptr, &count));
  EXPECT_EQ(from, roots);
  EXPECT_EQ(to, (Nodes{join, join}));
  EXPECT_CU(cuGraphNodeGetDependentNodes(roots[0], nullptr, nullptr, &count));
  EXPECT_EQ(count, 1);
}

TEST_F(GraphBuilding, AProgrammaticEdgeNeedsAQueryWithEdgeData) {
  CUgraph graph = make_graph();
  const Nodes nodes{add_mix(graph, 1), add_mix(graph, 2)};
  const CUgraphEdgeData edge{.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                             .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
  ASSERT_CU(cuGraphAddDependencies(graph, &nodes[0], &nodes[1], &edge, 1));
  CUgraphNode from = nullptr;
  CUgraphNode to = nullptr;
  CUgraphEdgeData data{};
  size_t count = 1;
  EXPECT_CU(cuGraphGetEdges(clone_of(graph), &from, &to, &data, &count));
  EXPECT_EQ(data.type, CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC);
  EXPECT_EQ(cuGraphNodeGetDependencies(nodes[1], &from, nullptr, &count), CUDA_ERROR_LOSSY_QUERY);
  count = 1;
  EXPECT_EQ(
      resolve<PFN_cuGraphGetEdges_v10000>("cuGraphGetEdges", 10000)(graph, &from, &to, &count),
      CUDA_ERROR_LOSSY_QUERY);
  EXPECT_CU(cuGraphRemoveDependencies(graph, &nodes[0], &nodes[1], &edge, 1));
}

TEST_F(GraphBuilding, ARemovedEdgeCanBeTurnedRound) {
  CUgraph graph = make_line({1, 2});
  const Nodes nodes = nodes_of(graph);
  EXPECT_CU(cuGraphRemoveDependencies(graph, &nodes[0], &nodes[1], nullptr, 1));
  EXPECT_CU(cuGraphAddDependencies(graph, &nodes[1], &nodes[0], nullptr, 1));
  EXPECT_EQ(result_of(instantiate(graph)), mixed({2, 1}));
}

TEST_F(GraphBuilding, ADestroyedNodeTakesItsEdges) {
  CUgraph graph = make_line({1, 2, 3});
  EXPECT_CU(cuGraphDestroyNode(nodes_of(graph).front()));
  size_t edges = 0;
  EXPECT_CU(cuGraphGetEdges(graph, nullptr, nullptr, nullptr, &edges));
  EXPECT_EQ(edges, 1);
  EXPECT_EQ(result_of(instantiate(graph)), mixed({2, 3}));
}

TEST_F(GraphBuilding, AKernelNodeKeepsACopyOfItsArguments) {
  CUDA_KERNEL_NODE_PARAMS kernel{};
  ASSERT_CU(cuGraphKernelNodeGetParams(add_mix(make_graph(), 42), &kernel));
  EXPECT_EQ(kernel.func, mix_);
  EXPECT_EQ(kernel.gridDimX, 1);
  EXPECT_EQ(*static_cast<const uint64_t*>(kernel.kernelParams[3]), 42);
}

TEST_F(GraphBuilding, AChildIsACopyThatItsNodeOwns) {
  CUgraph graph = make_graph();
  CUgraph pattern = make_line({1});
  CUgraphNode node = add_child(graph, pattern);
  EXPECT_CU(set_salt(nodes_of(pattern).front(), 9));
  add_mix(child_of(node), 2, nodes_of(child_of(node)));
  EXPECT_EQ(result_of(instantiate(graph)), mixed({1, 2}));

  CUgraphNodeParams other{.type = CU_GRAPH_NODE_TYPE_GRAPH};
  other.graph = {pattern};
  EXPECT_CU(cuGraphNodeSetParams(node, &other));
  EXPECT_EQ(result_of(instantiate(graph)), mixed({9}));
}

TEST_F(GraphClones, ChangeApartFromTheirOriginal) {
  CUgraph graph = make_line({1, 2});
  CUgraph clone = clone_of(graph);
  CUgraphNode found = nullptr;
  ASSERT_CU(cuGraphNodeFindInClone(&found, nodes_of(graph)[1], clone));
  EXPECT_EQ(found, nodes_of(clone)[1]);
  EXPECT_CU(set_salt(found, 3));
  EXPECT_EQ(result_of(instantiate(clone)), mixed({1, 3}));
  EXPECT_EQ(result_of(instantiate(graph)), mixed({1, 2}));
}

TEST_F(GraphClones, FindANestedNodeOnlyInTheirOwnChild) {
  CUgraph graph = make_graph();
  CUgraphNode nested = nodes_of(child_of(add_child(graph, make_line({1})))).front();
  CUgraph clone = clone_of(graph);
  CUgraphNode found = nullptr;
  EXPECT_EQ(cuGraphNodeFindInClone(&found, nested, clone), CUDA_ERROR_INVALID_VALUE);
  EXPECT_CU(cuGraphNodeFindInClone(&found, nested, child_of(nodes_of(clone).front())));
}

TEST_F(GraphClones, AreRefusedForMemoryNodes) {
  CUgraph graph = make_graph();
  CUDA_MEM_ALLOC_NODE_PARAMS allocation{.bytesize = 256};
  allocation.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  allocation.poolProps.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUgraphNode first = nullptr;
  CUgraphNode last = nullptr;
  ASSERT_CU(cuGraphAddMemAllocNode(&first, graph, nullptr, 0, &allocation));
  ASSERT_CU(cuGraphAddMemFreeNode(&last, graph, &first, 1, allocation.dptr));
  EXPECT_EQ(try_clone(graph), CUDA_ERROR_NOT_SUPPORTED);
  instantiate(graph);
  CUgraphExec second = nullptr;
  EXPECT_NE(cuGraphInstantiate(&second, graph, 0), CUDA_SUCCESS);
}

TEST_F(GraphClones, AreRefusedForConditionalNodes) {
  CUgraph graph = make_graph();
  CUgraphConditionalHandle condition = 0;
  ASSERT_CU(
      cuGraphConditionalHandleCreate(&condition, graph, context_, 1, CU_GRAPH_COND_ASSIGN_DEFAULT));
  CUgraphNodeParams parameters{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
  parameters.conditional = {condition, CU_GRAPH_COND_TYPE_IF, 1, nullptr, context_};
  CUgraphNode node = nullptr;
  ASSERT_CU(cuGraphAddNode(&node, graph, nullptr, nullptr, 0, &parameters));
  add_mix(parameters.conditional.phGraph_out[0], 1);
  EXPECT_EQ(try_clone(graph), CUDA_ERROR_NOT_SUPPORTED);
  EXPECT_EQ(result_of(instantiate(graph)), mixed({1}));
}

TEST_F(GraphClones, AreRefusedForDeviceUpdatableNodes) {
  constexpr auto kAttribute = CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE;
  CUgraph graph = make_graph();
  CUgraphNode node = add_mix(graph, 1);
  CUkernelNodeAttrValue value{};
  value.deviceUpdatableKernelNode.deviceUpdatable = 1;
  ASSERT_CU(cuGraphKernelNodeSetAttribute(node, kAttribute, &value));
  value = {};
  EXPECT_CU(cuGraphKernelNodeGetAttribute(node, kAttribute, &value));
  EXPECT_EQ(value.deviceUpdatableKernelNode.deviceUpdatable, 1);
  EXPECT_EQ(try_clone(graph), CUDA_ERROR_NOT_SUPPORTED);
}

TEST_F(GraphClones, CannotBeInstantiatedOnceTheirCodeIsUnloaded) {
  CUgraph graph = make_line({1});
  ASSERT_CU(cuModuleUnload(mix_module_));
  CUgraphExec exec = nullptr;
  EXPECT_EQ(cuGraphInstantiate(&exec, clone_of(graph), 0), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(GraphLaunches, OfOneExecutableNeverOverlap) {
  CUgraphExec exec = instantiate(make_line({1, 2}, kShortNs));
  EXPECT_CU(cuGraphLaunch(exec, make_stream()));
  EXPECT_CU(cuGraphLaunch(exec, make_stream()));
  EXPECT_EQ(take_result(), mixed({1, 2, 1, 2}));
}

TEST_F(GraphLaunches, AreFollowedByAnUpload) {
  CUgraphExec exec = instantiate(make_line({1}, kShortNs));
  CUstream busy = make_stream();
  CUstream other = make_stream();
  CUevent start = mark(busy);
  EXPECT_CU(cuGraphLaunch(exec, busy));
  EXPECT_CU(cuGraphUpload(exec, other));
  EXPECT_GE(elapsed_ns(start, mark(other)), at_least(kShortNs));
}

TEST_F(GraphLaunches, RunHostNodesBetweenTheirNeighbours) {
  struct Look {
    uint64_t* cell = nullptr;
    uint64_t seen = 0;
  } look;
  ASSERT_CU(cuMemAllocHost(reinterpret_cast<void**>(&look.cell), sizeof(uint64_t)));
  *look.cell = 0;
  cell_ = reinterpret_cast<CUdeviceptr>(look.cell);
  const CUDA_HOST_NODE_PARAMS host{[](void* data) {
                                     Look& each = *static_cast<Look*>(data);
                                     each.seen = *each.cell;
                                   },
                                   &look};
  CUgraph graph = make_line({1}, kShortNs);
  CUgraphNode node = nullptr;
  ASSERT_CU(cuGraphAddHostNode(&node, graph, nodes_of(graph).data(), 1, &host));
  add_mix(graph, 2, {node});
  EXPECT_CU(cuGraphLaunch(instantiate(graph), nullptr));
  EXPECT_CU(cuEventSynchronize(mark()));
  EXPECT_EQ(look.seen, mixed({1}));
  EXPECT_EQ(*look.cell, mixed({1, 2}));
}

TEST_F(GraphLaunches, MakeTheEventsOfTheirNodesPendingAgain) {
  CUgraph graph = make_graph();
  CUevent start = make_event();
  CUevent stop = make_event();
  add_record(graph, stop, {add_mix(graph, 1, {add_record(graph, start)}, kLongNs)});
  CUgraphExec exec = instantiate(graph);
  for (int replay = 0; replay < 2; ++replay) {
    const Stopwatch watch;
    EXPECT_CU(cuGraphLaunch(exec, nullptr));
    const CUresult answer = cuEventQuery(stop);
    EXPECT_TRUE(answer == CUDA_ERROR_NOT_READY || !watch.within(kLongNs));
    EXPECT_GE(elapsed_ns(start, stop), at_least(kLongNs));
  }
}

TEST_F(GraphLaunches, FromTheDeviceAllowNoEventNodes) {
  CUgraph graph = make_line({1});
  add_record(graph, make_event(), nodes_of(graph));
  CUDA_GRAPH_INSTANTIATE_PARAMS parameters{.flags = CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH};
  CUgraphExec exec = nullptr;
  EXPECT_NE(cuGraphInstantiateWithParams(&exec, graph, &parameters), CUDA_SUCCESS);
  EXPECT_EQ(parameters.result_out, CUDA_GRAPH_INSTANTIATE_NODE_OPERATION_NOT_SUPPORTED);
}

}  // namespace
}  // namespace gtime::conformance
