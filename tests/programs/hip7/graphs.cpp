// A graph and its updates, with the last error after each.

#include "hip7/kernels.hpp"
#include "support/scenario.hpp"

namespace gtime::programs {
namespace {

KernelNodeParams node_of(const void* stub_or_function) {
  static int64_t duration_ns = kKernelNs;
  static void* argument = &duration_ns;
  return {kOne, nullptr, const_cast<void*>(stub_or_function), kOne, &argument, 0};
}

// Captures a stub or a function.
void* graph_of(const void* kernel) {
  void* stream = create_stream();
  void* graph = nullptr;
  CHECK(hipStreamBeginCapture(stream, kCaptureModeGlobal));
  launch(kernel, stream, 1);
  CHECK(hipStreamEndCapture(stream, &graph));
  return graph;
}

void* add_child(void* graph, const char* name) {
  void* node = nullptr;
  CHECK(hipGraphAddChildGraphNode(&node, graph, nullptr, 0,
                                  graph_of(function_of(load_module(), name))));
  return node;
}

void* add_kernel(void* graph, const char* name) {
  void* node = nullptr;
  const KernelNodeParams kernel = node_of(new_stub(name));
  CHECK(hipGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
  return node;
}

// EARLIER_ERROR (yes or no). Each step is followed by one replay.
SCENARIO(graph_updates) {
  void* exec = nullptr;
  void* stream = create_stream();
  const auto print_errors = [&](const char* label, const auto& call) {
    if (arguments.at(0) == "yes") hipSetDevice(99);
    const Error result = call();
    const Error latest = hipExtGetLastError();
    std::printf("%s: %d, ext %d, get %d\n", label, result, latest, hipGetLastError());
  };
  const auto step = [&](const char* label, const auto& call) {
    print_errors(label, call);
    print_errors("launch", [&] { return hipGraphLaunch(exec, stream); });
  };

  void* graph = nullptr;
  CHECK(hipGraphCreate(&graph, 0));
  void* first = add_kernel(graph, "first");
  void* holder = add_child(graph, "in_child");
  void* last = add_kernel(graph, "last");
  step("instantiate", [&] { return hipGraphInstantiate(&exec, graph, nullptr, nullptr, 0); });

  const KernelNodeParams function = node_of(function_of(load_module(), "function"));
  step("kernel", [&] { return hipGraphExecKernelNodeSetParams(exec, first, &function); });
  NodeParams kernel{.type = kKernelNode, .kernel = node_of(new_stub("any_node"))};
  step("any node", [&] { return hipGraphExecNodeSetParams(exec, first, &kernel); });
  NodeParams child{.type = kChildGraphNode, .child = graph_of(new_stub("new_child"))};
  step("child", [&] { return hipGraphExecNodeSetParams(exec, holder, &child); });
  step("no parameters", [&] { return hipGraphExecNodeSetParams(exec, first, nullptr); });
  step("disable", [&] { return hipGraphNodeSetEnabled(exec, last, 0); });

  void* refused = nullptr;
  int verdict = 0;
  step("update", [&] { return hipGraphExecUpdate(exec, graph, &refused, &verdict); });
  void* unfit = graph_of(new_stub("partial"));
  add_child(unfit, "partial_child");
  CHECK(hipGraphAddEmptyNode(&refused, unfit, nullptr, 0));
  step("refused", [&] { return hipGraphExecUpdate(exec, unfit, &refused, &verdict); });

  CHECK(hipStreamBeginCapture(stream, kCaptureModeGlobal));
  step("disable another", [&] { return hipGraphNodeSetEnabled(exec, first, 0); });
  CHECK(hipStreamEndCapture(stream, &graph));
  CHECK(hipStreamSynchronize(stream));
  std::printf("%d kernels ran\n", gtime_sim_kernels_run());
}

// UPDATE (yes or no): whether the node is updated while it is disabled.
SCENARIO(enable_again) {
  void* graph = nullptr;
  void* exec = nullptr;
  CHECK(hipGraphCreate(&graph, 0));
  void* node = add_kernel(graph, "first");
  CHECK(hipGraphInstantiate(&exec, graph, nullptr, nullptr, 0));
  CHECK(hipGraphNodeSetEnabled(exec, node, 0));
  const KernelNodeParams other = node_of(new_stub("other"));
  if (arguments.at(0) == "yes") CHECK(hipGraphExecKernelNodeSetParams(exec, node, &other));
  CHECK(hipGraphNodeSetEnabled(exec, node, 1));
  CHECK(hipGraphLaunch(exec, nullptr));
  CHECK(hipDeviceSynchronize());
  std::printf("%d kernels ran\n", gtime_sim_kernels_run());
}

}  // namespace
}  // namespace gtime::programs
