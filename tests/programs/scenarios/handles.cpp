// The kinds of kernel handle, and handles that come to mean something else.

#include <cstdio>
#include <thread>

#include "support/gpu.hpp"
#include "support/scenario.hpp"

namespace gtime::programs {
namespace {

SCENARIO(handle_kinds) {
  use_primary_context();
  launch_batch(load_kernel("module_function"));
  launch_batch(kernel_of(load_library(spin_ptx("library_kernel")), "library_kernel"));

  CUfunction kernel = kernel_of(load_library(spin_ptx("both_kinds")), "both_kinds");
  CUfunction function = nullptr;
  CHECK(cuKernelGetFunction(&function, reinterpret_cast<CUkernel>(kernel)));
  launch_batch(kernel);
  launch_batch(function);
  CHECK(cuCtxSynchronize());
}

// NANOSECONDS. Unlike a module's function, a library's kernel is not loaded until it is launched.
SCENARIO(first_launches) {
  use_primary_context();
  for (int i = 0; i < kBatchLaunches; ++i) {
    const std::string name = "first" + std::to_string(i);
    launch(kernel_of(load_library(spin_ptx(name)), name), std::stoull(arguments.at(0)));
    CHECK(cuCtxSynchronize());
  }
}

// Each of these launches a batch, ends the life of its handle, and returns the handle.

const void* from_module(const std::string& name) {
  CUmodule module = load_module(spin_ptx(name));
  CUfunction function = function_of(module, name);
  launch_batch(function);
  CHECK(cuCtxSynchronize());
  CHECK(cuModuleUnload(module));
  return function;
}

const void* from_library(const std::string& name) {
  CUlibrary library = load_library(spin_ptx(name));
  CUfunction kernel = kernel_of(library, name);
  launch_batch(kernel);
  CHECK(cuCtxSynchronize());
  CHECK(cuLibraryUnload(library));
  return kernel;
}

const void* from_context(const std::string& name) {
  CUcontext context = create_context();
  CUfunction function = load_kernel(name);
  launch_batch(function);
  CHECK(cuCtxSynchronize());
  CHECK(cuCtxDestroy(context));
  return function;
}

const void* from_graph(const std::string& name) {
  CUgraphExec graph = graph_of(load_kernel(name));
  for (int i = 0; i < kBatchLaunches; ++i) CHECK(cuGraphLaunch(graph, nullptr));
  CHECK(cuCtxSynchronize());
  CHECK(cuGraphExecDestroy(graph));
  return graph;
}

// OWNER: module, library, context or graph.
SCENARIO(handle_reuse) {
  const std::string& owner = arguments.at(0);
  const auto use_once = owner == "module"    ? from_module
                        : owner == "library" ? from_library
                        : owner == "context" ? from_context
                                             : from_graph;
  use_primary_context();
  const void* first = use_once("first");
  const void* second = use_once("second");
  const void* third = use_once("third");
  std::puts(first == second || second == third ? "reused" : "not reused");
}

// MODULES. A load or an unload holds the driver's locks, and may wait for the other thread's work.
SCENARIO(modules_come_and_go) {
  CUcontext context = use_primary_context();
  const std::jthread steady([context](const std::stop_token& stop) {
    CHECK(cuCtxSetCurrent(context));
    CUfunction function = load_kernel("steady");
    int launches = 0;
    for (CUstream stream = create_stream(); launches == 0 || !stop.stop_requested(); ++launches) {
      launch(function, 0, stream);
      CHECK(cuStreamSynchronize(stream));
    }
    std::printf("%d\n", launches);
  });
  for (int i = 0; i < std::stoi(arguments.at(0)); ++i)
    (i % 2 == 0 ? from_module : from_library)("passing" + std::to_string(i));
}

}  // namespace
}  // namespace gtime::programs
