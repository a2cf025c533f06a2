// Work for the runtime's timestamps. A kernel's grid width tells it from the others, and the tests
// compare its time with the stand-in's log.

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <random>
#include <thread>
#include <utility>

#include "support.hpp"

namespace gtime::programs {
namespace {

constexpr std::array kNames = {"work", "other", "brief"};

void launch_wide(const char* name, uint64_t width, uint64_t ns, hipStream_t stream) {
  CHECK(try_launch(stub_named(name), ns, stream, static_cast<unsigned>(width)));
}

// Any but `device` leaves the runtime with some records that it has not handed out.
void wait_by(const std::string& how, hipStream_t stream) {
  static hipEvent_t event = create_event();
  if (how == "device") CHECK(hipDeviceSynchronize());
  if (how == "stream") CHECK(hipStreamSynchronize(stream));
  if (how == "event") CHECK(hipEventRecord(event, stream));
  if (how == "event") CHECK(hipEventSynchronize(event));
  while (how == "query" && hipStreamQuery(stream) == hipErrorNotReady) sleep_ms(1);
}

template <class Work>
hipGraphExec_t capture(hipStream_t stream, const Work& work) {
  hipGraph_t graph = nullptr;
  hipGraphExec_t exec = nullptr;
  CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  work();
  CHECK(hipStreamEndCapture(stream, &graph));
  CHECK(hipGraphInstantiate(&exec, graph, nullptr, nullptr, 0));
  return exec;
}

void join(hipStream_t waiting, hipStream_t awaited) {
  hipEvent_t event = create_event();
  CHECK(hipEventRecord(event, awaited));
  CHECK(hipStreamWaitEvent(waiting, event, 0));
}

// SEED LAUNCHES device|stream|event|query|none
SCENARIO(random_launches) {
  std::mt19937 random(std::stoul(arguments.at(0)));
  const std::array streams = {hipStream_t{}, create_stream(), create_stream(hipStreamDefault)};
  for (int left = std::stoi(arguments.at(1)); left > 0; --left) {
    hipStream_t stream = streams[random() % streams.size()];
    launch_wide(kNames[random() % kNames.size()], 1 + random() % 5, 1 + random() % 30'000, stream);
    if (random() % 50 == 0) wait_by(arguments.at(2), stream);
  }
  for (hipStream_t stream : streams) wait_by(arguments[2], stream);
}

// NODES REPLAYS device|stream|event|query|none chain|copies|branches|rivals. The last has one
// kernel in two shapes, side by side.
SCENARIO(replays) {
  const uint64_t nodes = std::stoul(arguments.at(0));
  const std::string& kind = arguments.at(3);
  hipStream_t stream = create_stream();
  hipStream_t side = create_stream();
  char* memory = nullptr;
  CHECK(hipMalloc(&memory, 8192));
  const auto add_copies = [&] {
    CHECK(hipMemsetAsync(memory, 0, 4096, stream));
    CHECK(hipMemcpyAsync(memory + 4096, memory, 4096, hipMemcpyDeviceToDevice, stream));
  };
  hipGraphExec_t exec = capture(stream, [&] {
    const bool has_branch = kind == "branches" || kind == "rivals";
    for (unsigned i = 1; i <= nodes; ++i) {
      launch_wide(kNames[i % 2], i, 1'000 * (i % 7) + i, stream);
      if (i == 1 && has_branch) join(side, stream);
      if (i == 1 && kind == "copies") add_copies();
    }
    if (kind == "copies") add_copies();
    if (!has_branch) return;
    launch_wide(kind == "rivals" ? "work" : "brief", nodes + 1, 40'001, side);
    launch_wide("brief", nodes + 2, 2'002, side);
    join(stream, side);
  });
  for (int i = std::stoi(arguments.at(1)); i > 0; --i) {
    if (i % 5 == 0) launch_wide("brief", 1'000, 3'003, stream);
    CHECK(hipGraphLaunch(exec, stream));
    if (i % 3 == 1) wait_by(arguments.at(2), stream);
  }
}

// REPLAYS of a graph that has a C++ kernel between two with C names.
SCENARIO(replays_of_a_template) {
  hipGraphExec_t exec = capture(hipStreamPerThread, [] {
    launch("work", 1'000, hipStreamPerThread);
    launch_per_thread(1, 2'000);
    launch("other", 3'000, hipStreamPerThread);
  });
  hipStream_t stream = create_stream();
  for (int i = std::stoi(arguments.at(0)); i > 0; --i) CHECK(hipGraphLaunch(exec, stream));
  CHECK(hipStreamSynchronize(stream));
}

// THREADS REPLAYS. They get far enough ahead of the runtime's thread to want its signals back.
SCENARIO(replays_on_threads) {
  std::vector<std::function<void()>> loops(std::stoul(arguments.at(0)));
  for (auto& loop : loops) {
    hipStream_t stream = create_stream();
    hipGraphExec_t exec = capture(stream, [&] {
      for (unsigned i = 1; i <= 20; ++i) launch_wide(kNames[i % 2], i, 500 * i, stream);
    });
    loop = [&, stream, exec] {
      for (int i = std::stoi(arguments.at(1)); i > 0; --i) {
        CHECK(hipGraphLaunch(exec, stream));
        launch("brief", 333, stream);
        if (i % 5 == 1) CHECK(hipStreamSynchronize(stream));
      }
    };
  }
  const std::vector<std::jthread> threads(loops.begin(), loops.end());
}

// Goes on, with waits that flush no records, until the test has seen enough.
SCENARIO(waits_by_events) {
  hipStream_t stream = create_stream();
  const std::jthread launcher([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      launch("work", 50 * kMillisecond, stream);
      wait_by("event", stream);
      CHECK(hipGetLastError());
    }
  });
  wait_for_test();
}

hipGraphExec_t graph_with_a_branch(hipStream_t stream, hipStream_t side) {
  return capture(stream, [&] {
    launch("brief", 1'000, stream);
    join(side, stream);
    launch("work", kKernelNs, stream);
    launch("other", kKernelNs, side);
    join(stream, side);
    launch("brief", 1'000, stream);
  });
}

// side|branch|idle stream|event. It never waits for the stream that "other" runs on. Under `side`,
// a long kernel keeps the device busy if there is a third argument.
SCENARIO(never_waits_for_other) {
  const std::string& kind = arguments.at(0);
  hipStream_t stream = create_stream();
  hipStream_t side = create_stream();
  hipStream_t busy = create_stream();
  hipGraphExec_t exec = graph_with_a_branch(stream, side);
  const std::jthread launcher([&](const std::stop_token& stop) {
    for (int step = 0; !stop.stop_requested() && (kind != "idle" || step == 0); ++step) {
      if (arguments.size() > 2 && step % 10 == 0) launch("brief", 1'200 * kMillisecond, busy);
      if (kind == "branch") {
        CHECK(hipGraphLaunch(exec, stream));
      } else {
        launch("other", kKernelNs, side);
        join(stream, side);
        launch("work", kKernelNs, stream);
      }
      wait_by(arguments.at(1), stream);
      CHECK(hipGetLastError());
      sleep_ms(100);
    }
  });
  wait_for_test();
}

SCENARIO(killed_after_a_graph_with_a_branch) {
  hipStream_t stream = create_stream();
  CHECK(hipGraphLaunch(graph_with_a_branch(stream, create_stream()), stream));
  std::raise(SIGKILL);
}

// STREAMS stream|device, each destroyed right after that wait. Every other is a thread's default.
SCENARIO(destroys_streams) {
  const auto use = [&](hipStream_t stream) {
    launch("work", 1'000, stream, kBatchLaunches);
    wait_by(arguments.at(1), stream);
  };
  for (int left = std::stoi(arguments.at(0)); left > 0; left -= 2) {
    hipStream_t stream = create_stream();
    use(stream);
    CHECK(hipStreamDestroy(stream));
    std::thread(use, hipStreamPerThread).join();
  }
}

// GRAPHS, one after another.
SCENARIO(destroys_graphs_with_a_branch) {
  hipStream_t stream = create_stream();
  hipStream_t side = create_stream();
  for (int left = std::stoi(arguments.at(0)); left > 0; --left) {
    hipGraphExec_t exec = graph_with_a_branch(stream, side);
    for (int i = 0; i < kBatchLaunches; ++i) CHECK(hipGraphLaunch(exec, stream));
    CHECK(hipStreamSynchronize(stream));
    CHECK(hipGraphExecDestroy(exec));
  }
}

SCENARIO(exit_in_a_capture) {
  launch_batch("work", create_stream());
  CHECK(hipStreamBeginCapture(create_stream(), hipStreamCaptureModeGlobal));
}

// LAUNCHES. Prints how many were queued behind a wait for the host before a launch call blocked.
SCENARIO(behind_a_wait) {
  hipStream_t stream = create_stream();
  launch("work", 0, stream);
  CHECK(hipStreamSynchronize(stream));
  uint64_t* flag = nullptr;
  CHECK(hipExtMallocWithFlags(reinterpret_cast<void**>(&flag), 8, hipMallocSignalMemory));
  std::atomic_ref<uint64_t>(*flag).store(0);
  CHECK(hipStreamWaitValue64(stream, flag, 1, hipStreamWaitValueEq, UINT64_MAX));
  const int launches = std::stoi(arguments.at(0));
  std::atomic<int> queued = 0;
  const std::jthread opener([&] {
    for (int before = -1; std::exchange(before, queued) != queued && queued < launches;)
      sleep_ms(500);
    std::printf("%d\n", queued.load());
    std::atomic_ref<uint64_t>(*flag).store(1);
  });
  for (; queued < launches; ++queued) launch("work", 1'000, stream);
  CHECK(hipStreamSynchronize(stream));
}

// The first batch is still running when the stream with a mask is created.
SCENARIO(masked_stream) {
  launch_batch("work");
  hipStream_t stream = nullptr;
  const uint32_t mask = 0xFFFF;
  CHECK(hipExtStreamCreateWithCUMask(&stream, 1, &mask));
  launch_batch("other", stream);
  CHECK(hipDeviceSynchronize());
  CHECK(hipStreamDestroy(stream));
}

// STEPS. Each allocates, waits for a copy, and then works on the host.
SCENARIO(training) {
  hipStream_t stream = create_stream();
  for (int left = std::stoi(arguments.at(0)); left > 0; --left) {
    void* memory = nullptr;
    CHECK(hipMalloc(&memory, 4096));
    launch("work", 2 * kMillisecond, stream);
    CHECK(hipStreamSynchronize(stream));
    sleep_ms(2);
    launch("other", kMillisecond, stream, 2);
    wait_by("event", stream);
    CHECK(hipFree(memory));
  }
}

SCENARIO(abort_in_a_kernel) {
  launch_batch("work");
  CHECK(hipDeviceSynchronize());
  launch("other", 60'000 * kMillisecond);
  sleep_ms(100);
  std::abort();
}

}  // namespace
}  // namespace gtime::programs
