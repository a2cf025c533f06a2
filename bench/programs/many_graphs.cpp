// Starts up as a server does: captures, instantiates and replays each of many graphs once. Prints
// how long that took, and how long the driver took to start.

#include <cstdio>

#include "support.hpp"

int main(int count, char** arguments) {
  using namespace gtime::bench;
  constexpr const char* kUsage = "many_graphs GRAPHS NODES";
  constexpr size_t kKernels = 16;
  if (count != 3) exit_with_usage(kUsage);
  const uint64_t graphs = number_or_usage(arguments[1], kUsage);
  const uint64_t nodes = number_or_usage(arguments[2], kUsage);

  const int64_t began_ns = now_ns();
  open_gpu();
  std::vector<std::string> names(kKernels);
  for (size_t i = 0; i < kKernels; ++i) names[i] = "layer_" + std::to_string(i);
  const std::vector<CUfunction> kernels = load_kernels(names);
  CUstream stream = create_stream();
  const int64_t ready_ns = now_ns();

  for (uint64_t made = 0; made < graphs; ++made) {
    CUgraph graph = nullptr;
    CUgraphExec executable = nullptr;
    check(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (uint64_t node = 0; node < nodes; ++node) launch(kernels[node % kKernels], 0, stream);
    check(cuStreamEndCapture(stream, &graph));
    check(cuGraphInstantiate(&executable, graph, 0));
    check(cuGraphDestroy(graph));
    check(cuGraphLaunch(executable, stream));
    check(cuStreamSynchronize(stream));
  }
  std::printf(R"({"driver_start_ns": %ld, "graphs_ns": %ld})"
              "\n",
              ready_ns - began_ns, now_ns() - ready_ns);
}
