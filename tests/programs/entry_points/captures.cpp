// Begins a capture through each entry point, on a stream where the shim already knows the kernel.

#include <dlfcn.h>

#include <cstdio>
#include <cstring>

#include "routes.hpp"
#include "support/gpu.hpp"
#include "support/scenario.hpp"

// cuda.h declares these only in a build for per-thread streams.
extern "C" {
decltype(cuStreamBeginCapture_v2) cuStreamBeginCapture_v2_ptsz;
decltype(cuStreamBeginCaptureToGraph) cuStreamBeginCaptureToGraph_ptsz;
decltype(cuStreamEndCapture) cuStreamEndCapture_ptsz;
}

namespace gtime::programs {
namespace {

constexpr CUstreamCaptureMode kRelaxed = CU_STREAM_CAPTURE_MODE_RELAXED;

CUgraph empty_graph() {
  CUgraph graph = nullptr;
  CHECK(cuGraphCreate(&graph, 0));
  return graph;
}

// A batch before the capture, one in it and one after it, of a kernel that is named after `begin`.
template <class Begin, class... Rest>
void capture_a_batch(EntryPoint<Begin> begin, EntryPoint<decltype(cuStreamEndCapture)> end,
                     Rest... rest) {
  const bool per_thread = std::strstr(begin.symbol, "_ptsz") != nullptr;
  CUstream stream = per_thread ? CU_STREAM_PER_THREAD : create_stream();
  CUstream argument = per_thread ? nullptr : stream;
  CUfunction function = load_kernel(begin.symbol);
  launch_batch(function, stream);
  CUevent finished = record_event(stream);
  CHECK(cuCtxSynchronize());

  check(begin.call(argument, rest...), begin.symbol);
  // Only a relaxed capture allows this, so it shows that the mode came through.
  if (sizeof...(rest) > 0) CHECK(cuEventQuery(finished));
  launch_batch(function, stream);
  CUgraph graph = nullptr;
  size_t nodes = 0;
  check(end.call(argument, &graph), end.symbol);
  CHECK(cuGraphGetNodes(graph, nullptr, &nodes));
  std::printf("%s %zu\n", begin.symbol, nodes);

  launch_batch(function, stream);
  CHECK(cuCtxSynchronize());
}

// ROUTE.
SCENARIO(captures) {
  const std::string& route = arguments.at(0);
  use_primary_context();
  const auto end = ENTRY_POINT(cuStreamEndCapture, 10000);
  const auto end_per_thread = ENTRY_POINT(cuStreamEndCapture_ptsz, 10000);
  capture_a_batch(ENTRY_POINT(cuStreamBeginCapture, 10000), end);
  capture_a_batch(ENTRY_POINT(cuStreamBeginCapture_ptsz, 10000), end_per_thread);
  capture_a_batch(ENTRY_POINT(cuStreamBeginCapture_v2, 10010), end, kRelaxed);
  capture_a_batch(ENTRY_POINT(cuStreamBeginCapture_v2_ptsz, 12000), end_per_thread, kRelaxed);
  capture_a_batch(ENTRY_POINT(cuStreamBeginCaptureToGraph, 12030), end, empty_graph(), nullptr,
                  nullptr, 0U, kRelaxed);
  capture_a_batch(ENTRY_POINT(cuStreamBeginCaptureToGraph_ptsz, 12030), end_per_thread,
                  empty_graph(), nullptr, nullptr, 0U, kRelaxed);
}

// The driver's own function, found with glibc's dlsym rather than the shim's.
void* unhooked(const char* name) {
  auto* glibc_dlsym =
      reinterpret_cast<decltype(&dlsym)>(dlsym(dlopen("libdl.so.2", RTLD_LAZY), "dlsym"));
  void* found = glibc_dlsym(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), name);
  Dl_info owner{};
  if (dladdr(found, &owner) == 0 || std::strstr(owner.dli_fname, "libcuda") == nullptr) {
    fail(std::string(name) + " is hooked");
  }
  return found;
}

SCENARIO(unhooked_capture) {
  using Begin = decltype(cuStreamBeginCapture_v2);
  use_primary_context();
  auto* begin = reinterpret_cast<Begin*>(unhooked("cuStreamBeginCapture_v2"));
  capture_a_batch(EntryPoint<Begin>{"work", begin}, {"cuStreamEndCapture", cuStreamEndCapture},
                  kRelaxed);
}

}  // namespace
}  // namespace gtime::programs
