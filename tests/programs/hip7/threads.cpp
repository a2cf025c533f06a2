// What the runtime keeps for each thread, and what one thread can do to another's capture.

#include <atomic>
#include <string_view>
#include <thread>

#include "hip7/kernels.hpp"
#include "support/scenario.hpp"

namespace gtime::programs {
namespace {

// STREAMS (own, shared, per_thread or null) THREADS LAUNCHES. Odd threads run a kernel twice as
// long, so that a launch in another thread's bracket shows. But for "own", a launch is each
// thread's first call.
SCENARIO(threads) {
  const std::string& streams = arguments.at(0);
  const int launches = std::stoi(arguments.at(2));
  const void* stubs[] = {new_stub("even"), new_stub("odd")};
  void* common = streams == "shared"       ? create_stream()
                 : streams == "per_thread" ? reinterpret_cast<void*>(kPerThreadStream)
                                           : nullptr;
  std::vector<std::thread> workers(std::stoi(arguments.at(1)));
  int started = 0;
  for (std::thread& worker : workers) {
    worker = std::thread([&, parity = started++ % 2] {
      void* stream = streams == "own" ? create_stream() : common;
      launch(stubs[parity], stream, launches, kKernelNs * (parity + 1));
      CHECK(hipStreamSynchronize(stream));
      CHECK(hipGetLastError());
    });
  }
  for (std::thread& worker : workers) worker.join();
}

void print_end_of_capture(void* stream) {
  void* graph = nullptr;
  size_t kernels = 0;
  const Error result = hipStreamEndCapture(stream, &graph);
  if (result == kSuccess) CHECK(hipGraphGetNodes(graph, nullptr, &kernels));
  std::printf("capture %d, %zu kernels, last error %d\n", result, kernels, hipGetLastError());
}

// Captures a batch in global mode, with earlier work still running on the same stream, until the
// test lets go. BESIDE: what another thread does meanwhile, launch or query.
SCENARIO(open_capture) {
  void* stream = create_stream();
  launch(new_stub("before"), stream);
  CHECK(hipStreamBeginCapture(stream, kCaptureModeGlobal));
  launch(new_stub("captured"), stream);
  std::thread([&] {
    // On the other device, so that all that is done for a first launch is done beside the capture.
    CHECK(hipSetDevice(1));
    launch(new_stub("beside"), create_stream());
    CHECK(hipGetLastError());
    if (arguments.at(0) != "query") return;
    void* event = nullptr;
    CHECK(hipEventCreateWithFlags(&event, 0));
    hipEventQuery(event);
  }).join();
  wait_for_test();
  print_end_of_capture(stream);
}

// ROUNDS of capture on a blocking stream. Each launches on the null stream in its midst, and
// another thread does so at any moment.
SCENARIO(null_stream_beside_captures) {
  const int rounds = std::stoi(arguments.at(0));
  const void* stubs[] = {new_stub("captured"), new_stub("same_thread"), new_stub("other_thread")};
  void* stream = create_stream(0);
  std::atomic<int> begun = 0;
  std::thread other([&] {
    for (int round = 0; round < rounds; ++round) {
      while (begun < round) std::this_thread::yield();
      launch(stubs[2], nullptr, 1, 0);
      CHECK(hipGetLastError());
    }
  });
  for (int round = 0; round < rounds; ++round) {
    ++begun;
    CHECK(hipStreamBeginCapture(stream, kCaptureModeGlobal));
    launch(stubs[0], stream, 1);
    launch(stubs[1], nullptr, 1, 0);
    print_end_of_capture(stream);
  }
  other.join();
  launch(new_stub("after"));
}

struct Props {
  const void* stub = new_stub("work");
  void* function = function_of(load_module(), "function");
  void* foreign_stream = nullptr;
};

Error take_step(std::string_view step, const Props& props) {
  if (step == "get") return hipGetLastError();
  if (step == "peek") return hipPeekAtLastError();
  if (step == "ext") return hipExtGetLastError();
  if (step == "launch") return try_launch(props.stub, nullptr);
  if (step == "launch_new") return try_launch(new_stub("new"), nullptr);
  if (step == "launch_function") return try_launch(props.function, nullptr);
  if (step == "launch_on_new_stream") return try_launch(props.stub, create_stream());
  if (step == "huge_block") return try_launch(props.stub, nullptr, kKernelNs, {2048, 1, 1});
  if (step == "null_kernel") return try_launch(nullptr, nullptr);
  if (step == "foreign_stream") return try_launch(props.stub, props.foreign_stream);
  if (step == "bad_device") return hipSetDevice(kInvalidDevice);
  if (step == "bad_unload") return hipModuleUnload(nullptr);
  if (step == "synchronize") return hipStreamSynchronize(nullptr);
  if (step == "attributes_of_function") {
    FunctionAttributes attributes{};
    return hipFuncGetAttributes(&attributes, props.function);
  }
  fail("no such step");
}

// STEP..., each printed with its result. A second thread takes those that begin with '+'.
SCENARIO(steps) {
  Props props;
  CHECK(hipSetDevice(1));
  props.foreign_stream = create_stream();
  CHECK(hipSetDevice(0));
  std::atomic<size_t> turn = 0;
  const auto take_steps = [&](bool is_second) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      const std::string_view step = arguments[i];
      if (step.starts_with('+') != is_second) continue;
      while (turn != i) std::this_thread::yield();
      std::printf("%s %d\n", step.data(), take_step(step.substr(is_second ? 1 : 0), props));
      ++turn;
    }
  };
  std::thread second(take_steps, true);
  take_steps(false);
  second.join();
}

}  // namespace
}  // namespace gtime::programs
