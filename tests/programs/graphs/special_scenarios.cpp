// Graphs that cannot be cloned, or that cannot take event nodes everywhere.

#include "fixture.hpp"

namespace gtime::programs {
namespace {

// 10 replays of an allocation, a memset of it, a, b and a free.
SCENARIO(memory_nodes) {
  GraphFixture fixture;
  CUgraph graph = empty_graph();
  CUDA_MEM_ALLOC_NODE_PARAMS allocation{.bytesize = 4096};
  allocation.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  allocation.poolProps.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUgraphNode last = nullptr;
  CHECK(cuGraphAddMemAllocNode(&last, graph, nullptr, 0, &allocation));

  Cell scratch{allocation.dptr};
  Model model{{.type = CU_GRAPH_NODE_TYPE_MEMSET, .target = &scratch, .salt = 7},
              fixture.kernel("a"),
              fixture.kernel("b")};
  model[1].source = &scratch;
  for (Operation& operation : model) {
    add_node(graph, operation, {last});
    last = operation.node;
  }
  CUgraphNode release = nullptr;
  CHECK(cuGraphAddMemFreeNode(&release, graph, &last, 1, allocation.dptr));
  fixture.replay(instantiate(graph), model);
  fixture.finish();
}

// 10 replays of a, b and c, where b is in the body of a condition that always holds.
SCENARIO(conditional) {
  GraphFixture fixture;
  Model model = fixture.line_of({"a", "b", "c"});
  CUgraph graph = empty_graph();
  add_node(graph, model[0], {});

  CUgraphConditionalHandle condition = 0;
  CHECK(cuGraphConditionalHandleCreate(&condition, graph, fixture.context(), 1,
                                       CU_GRAPH_COND_ASSIGN_DEFAULT));
  CUgraphNodeParams parameters{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
  parameters.conditional = {condition, CU_GRAPH_COND_TYPE_IF, 1, nullptr, fixture.context()};
  CUgraphNode branch = nullptr;
  CHECK(cuGraphAddNode(&branch, graph, &model[0].node, nullptr, 1, &parameters));
  add_node(parameters.conditional.phGraph_out[0], model[1], {});

  add_node(graph, model[2], {branch});
  fixture.replay(instantiate(graph), model);
  fixture.finish();
}

// 10 replays of a and b, where the device could update b.
SCENARIO(device_updatable) {
  GraphFixture fixture;
  Model model = fixture.line_of({"a", "b"});
  CUgraph graph = build(model);
  CUkernelNodeAttrValue value{};
  value.deviceUpdatableKernelNode.deviceUpdatable = 1;
  CHECK(cuGraphKernelNodeSetAttribute(model[1].node,
                                      CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, &value));
  fixture.replay(instantiate(graph), model);
  fixture.finish();
}

// 10 replays of a and b from the host, in a graph that the device could launch.
SCENARIO(device_launch) {
  GraphFixture fixture;
  Model model = fixture.line_of({"a", "b"});
  CUgraphExec executable = instantiate(build(model), CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH);
  CHECK(cuGraphUpload(executable, fixture.stream()));
  fixture.replay(executable, model);
  fixture.finish();
}

// 10 replays of a and b, joined by a programmatic edge.
SCENARIO(programmatic) {
  GraphFixture fixture;
  // Such an edge does not make one kernel's writes visible to the next, so they share no target.
  Model model{fixture.kernel("a"), fixture.separate_line_of({"b"}).front()};
  CUgraph graph = build(model);
  const CUgraphEdgeData edge{.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                             .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
  CHECK(cuGraphAddDependencies(graph, &model[0].node, &model[1].node, &edge, 1));
  fixture.replay(instantiate(graph), model);
  fixture.finish();
}

}  // namespace
}  // namespace gtime::programs
