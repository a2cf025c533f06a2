// Queues the stream commands that its arguments name, each WORD or WORD=VALUE,VALUE. Script::run
// lists the words.

#include <cstdio>
#include <functional>
#include <future>
#include <map>
#include <sstream>
#include <thread>

#include "sim/cuda/link_ptx.h"
#include "support/gpu.hpp"
#include "support/held_word.hpp"
#include "support/scenario.hpp"

namespace gtime::programs {
namespace {

constexpr size_t kBufferBytes = size_t{64} << 20;

struct Step {
  explicit Step(const std::string& argument) {
    std::istringstream text(argument);
    std::getline(text, word, '=');
    for (std::string value; std::getline(text, value, ',');) values.push_back(value);
  }
  const std::string& name() const { return values.at(0); }
  uint64_t number(size_t at, uint64_t otherwise = 0) const {
    return at < values.size() ? std::stoull(values[at]) : otherwise;
  }

  std::string word;
  std::vector<std::string> values;
};

class Script {
 public:
  // Loads and allocates beforehand, since on a card either can wait for running kernels.
  void prepare(const Step& step) {
    const std::string& word = step.word;
    if (word == "launch" || word == "aside" || word == "flood" || word == "link") {
      CUfunction& function = kernels_[step.name()];
      if (function != nullptr) return;
      const std::string ptx = word == "link" ? sim::link_ptx(step.name()) : spin_ptx(step.name());
      function = function_of(load_module(ptx), step.name());
    } else if ((word == "upload" || word == "download" || word == "fill") && device_ == 0) {
      CHECK(cuMemAlloc(&device_, kBufferBytes));
      CHECK(cuMemHostAlloc(&host_, kBufferBytes, 0));
    } else if (word == "graph" && graph_ == nullptr) {
      graph_ = graph_of(load_kernel("in_graph"));
    }
  }

  void run(const Step& step) {
    const auto each = [&](uint64_t count, const auto& work) {
      for (uint64_t i = 0; i < count; ++i) work(i);
    };
    const auto launch_all = [this, step, stream = stream_] {
      for (uint64_t left = step.number(2, 1); left > 0; --left) {
        const auto blocks = static_cast<unsigned>(step.number(3, 1));
        CHECK(try_launch(kernels_.at(step.name()), step.number(1), stream, blocks));
      }
    };
    const auto on_thread = [&] {
      return std::async(std::launch::async, [=, this] {
        CHECK(cuCtxSetCurrent(context_));
        launch_all();
      });
    };
    const std::map<std::string, std::function<void()>> words = {
        // COUNT streams, named 0 and up.
        {"create", [&] { each(step.number(0), [&](uint64_t i) { find(std::to_string(i)); }); }},
        // STREAM for the commands that follow: legacy, blocking, or any name for another.
        {"on", [&] { stream_ = find(stream_name_ = step.name()); }},
        // NAME,NS,COUNT,BLOCKS: by this thread, by another, or by another that it does not wait
        // for.
        {"launch", launch_all},
        {"aside", [&] { on_thread().wait(); }},
        {"flood", [&] { flood_ = on_thread(); }},
        // NAME,NS,COUNT,PROLOGUE_NS: programmatic launches.
        {"link", [&] { each(step.number(2), [&](uint64_t) { link(step); }); }},
        {"upload", [&] { CHECK(cuMemcpyHtoDAsync(device_, host_, step.number(0), stream_)); }},
        {"download", [&] { CHECK(cuMemcpyDtoHAsync(host_, device_, step.number(0), stream_)); }},
        {"fill", [&] { CHECK(cuMemsetD8Async(device_, 0, step.number(0), stream_)); }},
        {"graph", [&] { CHECK(cuGraphLaunch(graph_, stream_)); }},
        {"begin", [&] { CHECK(cuStreamBeginCapture(stream_, CU_STREAM_CAPTURE_MODE_GLOBAL)); }},
        {"end", [&] { end_capture(); }},
        {"destroy", [&] { destroy_stream(); }},
        // With any value, an event without timing.
        {"record",
         [&] { record(step.values.empty() ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING); }},
        // For the last event recorded, the stream waits or the host does.
        {"await", [&] { CHECK(cuStreamWaitEvent(stream_, events_.back(), 0)); }},
        {"sync_event", [&] { CHECK(cuEventSynchronize(events_.back())); }},
        // Prints the nanoseconds between the last two events.
        {"elapsed", [&] { print_elapsed(); }},
        // A host function of a millisecond.
        {"call",
         [&] {
           CHECK(cuLaunchHostFunc(
               stream_, [](void*) { sleep_ms(1); }, nullptr));
         }},
        {"hold", [&] { hold(); }},
        {"release", [&] { std::puts(held_.release() ? "released" : "timed out"); }},
        {"query", [&] { print_state(cuStreamQuery(stream_)); }},
        {"query_event", [&] { print_state(cuEventQuery(events_.back())); }},
        {"sync", [&] { CHECK(cuStreamSynchronize(stream_)); }},
        {"finish", [&] { CHECK(cuCtxSynchronize()); }},
        {"skip", finish_long_kernels},
        {"reset", [&] { CHECK(cuDevicePrimaryCtxReset(0)); }},
        // NS.
        {"sleep", [&] { std::this_thread::sleep_for(std::chrono::nanoseconds(step.number(0))); }}};
    if (!words.contains(step.word)) fail("no such word: " + step.word);
    words.at(step.word)();
  }

 private:
  static void print_state(CUresult query) { std::puts(query == CUDA_SUCCESS ? "done" : "running"); }

  CUstream find(const std::string& name) {
    if (name == "legacy") return CU_STREAM_LEGACY;
    CUstream& stream = streams_[name];
    if (stream == nullptr)
      stream = create_stream(name == "blocking" ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING);
    return stream;
  }

  void link(const Step& step) {
    uint64_t whole_ns = step.number(1);
    uint64_t prologue_ns = step.number(3);
    void* parameters[] = {&whole_ns, &prologue_ns};
    CUlaunchAttribute overlap{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
    overlap.value.programmaticStreamSerializationAllowed = 1;
    const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, stream_, &overlap, 1};
    CHECK(cuLaunchKernelEx(&config, kernels_.at(step.name()), parameters, nullptr));
  }

  void end_capture() {
    CUgraph graph = nullptr;
    size_t nodes = 0;
    CHECK(cuStreamEndCapture(stream_, &graph));
    CHECK(cuGraphGetNodes(graph, nullptr, &nodes));
    std::printf("captured %zu\n", nodes);
  }

  // A new stream takes its name, and perhaps its handle.
  void destroy_stream() {
    CHECK(cuStreamDestroy(stream_));
    streams_.erase(stream_name_);
    stream_ = find(stream_name_);
  }

  void record(unsigned flags) {
    CHECK(cuEventCreate(&events_.emplace_back(), flags));
    CHECK(cuEventRecord(events_.back(), stream_));
  }

  void print_elapsed() const {
    float ms = 0;
    CHECK(cuEventElapsedTime(&ms, events_.at(events_.size() - 2), events_.back()));
    std::printf("%.0f\n", ms * 1e6);
  }

  void hold() {
    CHECK(cuStreamWaitValue32(stream_, held_.arm(), HeldWord::kReleased, CU_STREAM_WAIT_VALUE_EQ));
  }

  CUcontext context_ = use_primary_context();
  HeldWord held_;
  std::map<std::string, CUfunction> kernels_;
  std::map<std::string, CUstream> streams_;
  std::vector<CUevent> events_;
  std::string stream_name_;
  CUstream stream_ = nullptr;
  CUgraphExec graph_ = nullptr;
  CUdeviceptr device_ = 0;
  void* host_ = nullptr;
  std::future<void> flood_;
};

SCENARIO(script) {
  const std::vector<Step> steps(arguments.begin(), arguments.end());
  Script script;
  for (const Step& step : steps) script.prepare(step);
  for (const Step& step : steps) script.run(step);
}

}  // namespace
}  // namespace gtime::programs
