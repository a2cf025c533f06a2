// Graphs and their updates. The tests compare gtime's counts with what reached the queues, and the
// output with a run without gtime. A kernel's grid width tells it from the others.

#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <vector>

#include "hip_abi/api.hpp"
#include "support.hpp"

// Null if the runtime lacks the call, as ROCm 5.2 does with its headers.
#define GTIME_NEWER(name) \
  reinterpret_cast<decltype(&::gtime::hip::api::name)>(dlsym(RTLD_DEFAULT, #name))

namespace gtime::programs {
namespace {

using Nodes = std::vector<hipGraphNode_t>;

uint64_t node_duration_ns = 1'000;
void* node_argument = &node_duration_ns;

hipKernelNodeParams kernel_of(const void* stub_or_function, unsigned width) {
  return {dim3(64), nullptr, const_cast<void*>(stub_or_function), dim3(width), &node_argument, 0};
}

hipKernelNodeParams kernel_named(const char* name, unsigned width) {
  return kernel_of(stub_named(name), width);
}

struct Graph {
  Graph() { CHECK(hipGraphCreate(&handle, 0)); }

  hipGraphNode_t add(const hipKernelNodeParams& kernel, const Nodes& after = {}) const {
    hipGraphNode_t node = nullptr;
    CHECK(hipGraphAddKernelNode(&node, handle, after.data(), after.size(), &kernel));
    return node;
  }
  hipGraphNode_t add(const Graph& child, const Nodes& after = {}) const {
    hipGraphNode_t node = nullptr;
    CHECK(hipGraphAddChildGraphNode(&node, handle, after.data(), after.size(), child.handle));
    return node;
  }
  hipGraphNode_t add_empty(const Nodes& after) const {
    hipGraphNode_t node = nullptr;
    CHECK(hipGraphAddEmptyNode(&node, handle, after.data(), after.size()));
    return node;
  }
  hipGraphExec_t instantiate() const {
    hipGraphExec_t exec = nullptr;
    CHECK(hipGraphInstantiate(&exec, handle, nullptr, nullptr, 0));
    return exec;
  }

  hipGraph_t handle = nullptr;
};

Graph pair_of(const char* name, unsigned width) {
  const Graph graph;
  graph.add(kernel_named(name, width + 1), {graph.add(kernel_named(name, width))});
  return graph;
}

void replay(hipGraphExec_t exec) {
  static hipStream_t stream = create_stream();
  for (int i = 0; i < 2; ++i) CHECK(hipGraphLaunch(exec, stream));
  CHECK(hipStreamSynchronize(stream));
}

// Makes `call` over an earlier error, and prints its result and the last error.
template <class Call>
void over_an_error(const char* label, const Call& call) {
  static_cast<void>(hipSetDevice(99));
  const int result = call();
  const hipError_t peeked = hipPeekAtLastError();
  std::printf("%s: %d, peek %d, get %d\n", label, result, peeked, hipGetLastError());
}

void update(const char* label, hipGraphExec_t exec, const Graph& graph) {
  // A runtime may leave what is here.
  auto* refused = reinterpret_cast<hipGraphNode_t>(8);
  hipGraphExecUpdateResult verdict{};
  over_an_error(label, [&] { return hipGraphExecUpdate(exec, graph.handle, &refused, &verdict); });
  replay(exec);
}

void set_kernel(hipGraphExec_t exec, hipGraphNode_t node, const hipKernelNodeParams& kernel) {
  over_an_error("kernel", [&] { return hipGraphExecKernelNodeSetParams(exec, node, &kernel); });
  replay(exec);
}

void set_enabled(hipGraphExec_t exec, hipGraphNode_t node, unsigned enabled) {
  const auto set = GTIME_NEWER(hipGraphNodeSetEnabled);
  if (set == nullptr) return;
  over_an_error("enabled", [&] { return set(exec, node, enabled); });
  replay(exec);
}

void instantiate_in_each_way() {
  const Graph inner = pair_of("brief", 1);
  const Graph middle;
  middle.add(inner, {middle.add(kernel_named("other", 3))});
  const Graph graph;
  hipGraphNode_t first = graph.add(kernel_named("work", 4));
  hipGraphNode_t second = graph.add(kernel_of(function_of(load_module(), "other"), 5), {first});
  graph.add(middle, {graph.add_empty({second})});

  std::vector<hipGraphExec_t> execs(2);
  over_an_error("plain", [&] {
    return hipGraphInstantiate(execs.data(), graph.handle, nullptr, nullptr, 0);
  });
  over_an_error("flags", [&] { return hipGraphInstantiateWithFlags(&execs[1], graph.handle, 0); });
  if (const auto instantiate = GTIME_NEWER(hipGraphInstantiateWithParams)) {
    std::array<uint64_t, 4> parameters{};
    void* exec = nullptr;
    over_an_error("parameters", [&] { return instantiate(&exec, graph.handle, &parameters); });
    execs.push_back(static_cast<hipGraphExec_t>(exec));
  }
  CHECK(hipGraphDestroy(graph.handle));
  for (hipGraphExec_t exec : execs) replay(exec);
}

// ROCm 5.2 captures none of these, and runs them at once.
void capture_other_launches() {
  hipStream_t stream = create_stream();
  hipFunction_t function = function_of(load_module(), "other");
  const auto launch_items = GTIME_NEWER(hipExtModuleLaunchKernel);
  if (launch_items == nullptr) return;
  CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  CHECK(hipModuleLaunchKernel(function, 6, 1, 1, 64, 1, 1, 0, stream, &node_argument, nullptr));
  CHECK(hipExtLaunchKernel(stub_named("work"), 7, 64, &node_argument, 0, stream, nullptr, nullptr,
                           0));
  CHECK(static_cast<hipError_t>(launch_items(function, 8 * 64 + 1, 1, 1, 64, 1, 1, 0, stream,
                                             &node_argument, nullptr, nullptr, nullptr, 0)));
  Graph graph;
  CHECK(hipStreamEndCapture(stream, &graph.handle));
  replay(graph.instantiate());
}

void update_nodes() {
  const Graph graph;
  hipGraphNode_t first = graph.add(kernel_named("work", 10));
  hipGraphNode_t second = graph.add(kernel_named("work", 11), {first});
  hipGraphExec_t exec = graph.instantiate();
  set_kernel(exec, first, kernel_named("work", 12));
  set_kernel(exec, first, kernel_of(function_of(load_module(), "other"), 13));
  set_kernel(exec, first, kernel_of(nullptr, 14));
  set_enabled(exec, second, 0);
  set_kernel(exec, second, kernel_named("brief", 15));
  update("while disabled", exec, pair_of("other", 16));
  set_enabled(exec, second, 1);
}

// The update's nodes were added in another order than the ones that they replace.
void update_branches() {
  const Graph graph;
  hipGraphNode_t root = graph.add(kernel_named("work", 20));
  hipGraphNode_t left = graph.add(kernel_named("work", 21), {root});
  hipGraphNode_t below_left = graph.add(kernel_named("work", 22), {left});
  graph.add(kernel_named("work", 23), {root});
  const Graph other;
  root = other.add(kernel_named("other", 24));
  left = other.add(kernel_named("other", 25), {root});
  other.add(kernel_named("other", 26), {root});
  other.add(kernel_named("other", 27), {left});
  hipGraphExec_t exec = graph.instantiate();
  update("branches", exec, other);
  set_kernel(exec, below_left, kernel_named("brief", 28));
}

void refuse_updates() {
  hipGraphExec_t exec = pair_of("work", 30).instantiate();
  const Graph other;
  hipGraphNode_t first = other.add(kernel_named("other", 32));
  update("too few", exec, other);
  other.add_empty({first});
  update("another type", exec, other);
}

void launch_in_a_capture() {
  hipGraphExec_t exec = pair_of("work", 40).instantiate();
  hipStream_t captured = create_stream();
  CHECK(hipStreamBeginCapture(captured, hipStreamCaptureModeGlobal));
  over_an_error("beside a capture", [&] { return hipGraphLaunch(exec, create_stream()); });
  over_an_error("in a capture", [&] { return hipGraphLaunch(exec, captured); });
  over_an_error("no graph", [&] { return hipGraphLaunch(nullptr, captured); });
  pair_of("work", 42).instantiate();
  launch("brief", 0, captured);
  hipGraph_t graph = nullptr;
  size_t nodes = 0;
  CHECK(hipStreamEndCapture(captured, &graph));
  CHECK(hipGraphGetNodes(graph, nullptr, &nodes));
  std::printf("%zu captured\n", nodes);
  CHECK(hipDeviceSynchronize());
}

SCENARIO(graphs) {
  instantiate_in_each_way();
  capture_other_launches();
  update_nodes();
  update_branches();
  refuse_updates();
  launch_in_a_capture();
}

// HOW: child, whole or any_node.
SCENARIO(update_with_child) {
  const auto outer_with = [](const Graph& child, hipGraphNode_t* holder) {
    const Graph graph;
    *holder = graph.add(child, {graph.add(kernel_named("brief", 1))});
    return graph;
  };
  hipGraphNode_t node = nullptr;
  hipGraphExec_t exec = outer_with(pair_of("work", 2), &node).instantiate();
  replay(exec);
  const Graph child = pair_of("other", 4);
  if (arguments.at(0) == "whole") return update("whole", exec, outer_with(child, &node));
  hip::NodeParams parameters{.type = hip::kChildGraphNode, .child = child.handle};
  over_an_error("child", [&]() -> int {
    if (arguments[0] == "child")
      return hipGraphExecChildGraphNodeSetParams(exec, node, child.handle);
    return GTIME_NEWER(hipGraphExecNodeSetParams)(exec, node, &parameters);
  });
  replay(exec);
}

}  // namespace
}  // namespace gtime::programs
