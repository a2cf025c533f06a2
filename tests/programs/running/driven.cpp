// A job that is already running: it carries out each line of stdin, and answers "done".

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <sstream>

#include "support/gpu.hpp"
#include "support/held_word.hpp"
#include "support/scenario.hpp"

namespace gtime::programs {
namespace {

using Launch = decltype(&cuLaunchKernel);
// Where libraries keep what they have looked up.
Launch from_dlsym = nullptr;
Launch from_resolver = nullptr;

// Out of the shim's reach.
struct OnHeap {
  Launch launch = nullptr;
  decltype(&cuDevicePrimaryCtxReset) reset = nullptr;
};

template <class Function>
void look_up(const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name));
}

class Job {
 public:
  Job() {
    look_up("cuLaunchKernel", from_dlsym);
    look_up("cuLaunchKernel", on_heap_->launch);
    look_up("cuDevicePrimaryCtxReset_v2", on_heap_->reset);
    CHECK(cuGetProcAddress("cuLaunchKernel", reinterpret_cast<void**>(&from_resolver), CUDA_VERSION,
                           CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, nullptr));
    set_up();
  }

  void run(const std::string& line) {
    std::istringstream words(line);
    std::string word;
    std::string value;
    words >> word >> value;
    const auto times = [&](const std::function<void()>& work) {
      return [&, work] {
        for (int left = value.empty() ? 1 : std::stoi(value); left > 0; --left) work();
      };
    };
    const std::map<std::string, std::function<void()>> commands = {
        // Each takes how often.
        {"step", times([&] { step(); })},
        {"launch", times([&] { launch(kernels_["linked"], kKernelNs, stream_); })},
        {"hidden", times([&] { launch_through(on_heap_->launch, "hidden"); })},
        {"replay", times([&] { CHECK(cuGraphLaunch(graph_, stream_)); })},
        // A short kernel, and then a long one that the shim does not see.
        {"mixed", times([&] {
           launch(kernels_["linked"], kKernelNs / 20, stream_);
           launch_through(on_heap_->launch, "hidden");
         })},
        // Short kernels, each of which is waited for.
        {"ping", times([&] {
           launch(kernels_["linked"], 1000, stream_);
           CHECK(cuStreamSynchronize(stream_));
         })},
        {"sync", [&] { CHECK(cuCtxSynchronize()); }},
        {"instantiate", [&] { graph_ = graph_of(kernels_["in_graph"]); }},
        {"begin", [&] { CHECK(cuStreamBeginCapture(stream_, CU_STREAM_CAPTURE_MODE_GLOBAL)); }},
        // On a second stream, which "join" makes part of the capture.
        {"aside", times([&] { launch(kernels_["aside"], kKernelNs, other_stream_); })},
        {"join", [&] { CHECK(cuStreamWaitEvent(other_stream_, record_event(stream_), 0)); }},
        {"rejoin", [&] { CHECK(cuStreamWaitEvent(stream_, record_event(other_stream_), 0)); }},
        {"end", [&] { end_capture(); }},
        {"hold", [&] { hold(); }},
        {"release", [&] { std::printf("%s ", held_->release() ? "released" : "timed out"); }},
        {"hidden_reset", [&] { reset(); }},
        // Takes a library's path.
        {"plugin", [&] { run_plugin(value); }},
        {"exit", [&] { _exit(0); }},
        {"exec", [&] { execlp("cat", "cat", nullptr); }}};
    if (!commands.contains(word)) fail("no such command: " + word);
    commands.at(word)();
  }

 private:
  void set_up() {
    for (const char* name : {"linked", "by_dlsym", "by_resolver", "hidden", "aside", "in_graph"})
      kernels_[name] = load_kernel(name);
    stream_ = create_stream();
    other_stream_ = create_stream();
    graph_ = graph_of(kernels_["in_graph"]);
    CHECK(cuMemAlloc(&memory_, kBytes));
    held_ = std::make_unique<HeldWord>();
  }

  void launch_through(Launch function, const char* name) {
    uint64_t ns = kKernelNs;
    void* parameter = &ns;
    CHECK(function(kernels_[name], 1, 1, 1, 1, 1, 1, 0, stream_, &parameter, nullptr));
  }

  void step() {
    CHECK(cuMemsetD8Async(memory_, 0, kBytes, stream_));
    launch(kernels_["linked"], kKernelNs, stream_, 2);
    launch_through(from_dlsym, "by_dlsym");
    launch_through(from_resolver, "by_resolver");
    CHECK(cuStreamSynchronize(stream_));
  }

  void end_capture() {
    CUgraph graph = nullptr;
    size_t nodes = 0;
    CHECK(cuStreamEndCapture(stream_, &graph));
    CHECK(cuGraphGetNodes(graph, nullptr, &nodes));
    std::printf("captured %zu ", nodes);
  }

  void hold() {
    CHECK(cuStreamWaitValue32(stream_, held_->arm(), HeldWord::kReleased, CU_STREAM_WAIT_VALUE_EQ));
  }

  void reset() {
    held_.reset();
    CHECK(on_heap_->reset(0));
    use_primary_context();
    set_up();
  }

  static void run_plugin(const std::string& path) {
    void* entry = dlsym(dlopen(path.c_str(), RTLD_NOW), "run_by_lookup");
    if (entry == nullptr) fail(dlerror());
    reinterpret_cast<void (*)()>(entry)();
  }

  static constexpr size_t kBytes = 4096;

  CUcontext context_ = use_primary_context();
  std::unique_ptr<OnHeap> on_heap_ = std::make_unique<OnHeap>();
  std::map<std::string, CUfunction> kernels_;
  CUstream stream_ = nullptr;
  CUstream other_stream_ = nullptr;
  CUgraphExec graph_ = nullptr;
  CUdeviceptr memory_ = 0;
  std::unique_ptr<HeldWord> held_;
};

SCENARIO(driven) {
  Job job;
#ifdef __SANITIZE_THREAD__
  // There the shim has no descriptor table of its own, and so listens only when it is asked to.
  reinterpret_cast<void (*)(bool)>(dlsym(RTLD_DEFAULT, "gtime_accept_attach"))(false);
#endif
  for (std::string line; std::getline(std::cin, line);) {
    job.run(line);
    std::puts("done");
    std::fflush(stdout);
  }
}

}  // namespace
}  // namespace gtime::programs
