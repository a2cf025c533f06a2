#include "graph_fixture.h"

#include "../cuda/mix.h"

namespace gtime::conformance {

MixLaunch::MixLaunch(CUfunction function, CUdeviceptr cell, uint64_t salt, uint64_t duration_ns)
    : values{duration_ns, cell, cell, salt}, node{function, 1, 1, 1, 1, 1, 1, 0, arguments} {}

Nodes nodes_of(CUgraph graph) {
  size_t count = 0;
  EXPECT_CU(cuGraphGetNodes(graph, nullptr, &count));
  Nodes nodes(count);
  EXPECT_CU(cuGraphGetNodes(graph, nodes.data(), &count));
  return nodes;
}

CUgraph child_of(CUgraphNode node) {
  CUgraph child = nullptr;
  EXPECT_CU(cuGraphChildGraphNodeGetGraph(node, &child));
  return child;
}

CUgraphNode add_child(CUgraph graph, CUgraph child, const Nodes& after) {
  CUgraphNode node = nullptr;
  EXPECT_CU(cuGraphAddChildGraphNode(&node, graph, after.data(), after.size(), child));
  return node;
}

CUgraphNode add_record(CUgraph graph, CUevent event, const Nodes& after) {
  CUgraphNode node = nullptr;
  EXPECT_CU(cuGraphAddEventRecordNode(&node, graph, after.data(), after.size(), event));
  return node;
}

CUresult update(CUgraphExec exec, CUgraph graph) {
  CUgraphExecUpdateResultInfo outcome{};
  return cuGraphExecUpdate(exec, graph, &outcome);
}

void GraphTest::SetUp() {
  ASSERT_NO_FATAL_FAILURE(DriverTest::SetUp());
  ASSERT_CU(cuModuleLoadData(&mix_module_, sim::mix_ptx({"mix"}).c_str()));
  ASSERT_CU(cuModuleGetFunction(&mix_, mix_module_, "mix"));
  ASSERT_CU(cuMemAlloc(&cell_, sizeof(uint64_t)));
  take_result();
}

void GraphTest::TearDown() {
  for (CUgraphExec exec : execs_) EXPECT_CU(cuGraphExecDestroy(exec));
  for (CUgraph graph : graphs_) EXPECT_CU(cuGraphDestroy(graph));
  DriverTest::TearDown();
}

CUgraph GraphTest::make_graph() {
  EXPECT_CU(cuGraphCreate(&graphs_.emplace_back(), 0));
  return graphs_.back();
}

CUgraph GraphTest::clone_of(CUgraph graph) {
  EXPECT_CU(cuGraphClone(&graphs_.emplace_back(), graph));
  return graphs_.back();
}

CUgraphExec GraphTest::instantiate(CUgraph graph) {
  EXPECT_CU(cuGraphInstantiate(&execs_.emplace_back(), graph, 0));
  return execs_.back();
}

CUgraph GraphTest::make_line(std::initializer_list<uint64_t> salts, uint64_t duration_ns) {
  CUgraph graph = make_graph();
  Nodes last;
  for (const uint64_t salt : salts) last = {add_mix(graph, salt, last, duration_ns)};
  return graph;
}

CUgraphNode GraphTest::add_mix(CUgraph graph, uint64_t salt, const Nodes& after,
                               uint64_t duration_ns) {
  const MixLaunch kernel(mix_, cell_, salt, duration_ns);
  CUgraphNode node = nullptr;
  EXPECT_CU(cuGraphAddKernelNode(&node, graph, after.data(), after.size(), &kernel.node));
  return node;
}

CUresult GraphTest::set_salt(CUgraphExec exec, CUgraphNode node, uint64_t salt) {
  const MixLaunch kernel(mix_, cell_, salt, 0);
  return cuGraphExecKernelNodeSetParams(exec, node, &kernel.node);
}

CUresult GraphTest::set_salt(CUgraphNode node, uint64_t salt) {
  const MixLaunch kernel(mix_, cell_, salt, 0);
  return cuGraphKernelNodeSetParams(node, &kernel.node);
}

uint64_t GraphTest::take_result() {
  uint64_t value = 0;
  EXPECT_CU(cuCtxSynchronize());
  EXPECT_CU(cuMemcpyDtoH(&value, cell_, sizeof value));
  EXPECT_CU(cuMemsetD32(cell_, 0, 2));
  EXPECT_CU(cuCtxSynchronize());
  return value;
}

uint64_t GraphTest::result_of(CUgraphExec exec) {
  EXPECT_CU(cuGraphLaunch(exec, nullptr));
  return take_result();
}

uint64_t GraphTest::mixed(std::initializer_list<uint64_t> salts) {
  uint64_t value = 0;
  for (const uint64_t salt : salts) {
    value = sim::mix(value, value, salt + sim::launch_salt("mix", 1, 1));
  }
  return value;
}

}  // namespace gtime::conformance
