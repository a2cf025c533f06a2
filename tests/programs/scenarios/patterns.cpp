// Long runs of launches in the patterns that correction, sampling and hardware queues depend on.

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>

#include "support/gpu.hpp"
#include "support/scenario.hpp"

namespace gtime::programs {
namespace {

// NANOSECONDS JUMP_NS. The device's clock jumps after the first of four phases.
SCENARIO(idle_and_busy) {
  constexpr int kPhases = 4;
  constexpr int kLaunches = 50;
  // Long enough for a drift of 100 parts in a million to come to microseconds.
  constexpr int kPauseMs = 20;
  use_primary_context();
  const uint64_t duration_ns = std::stoull(arguments.at(0));
  const uint64_t jump_ns = std::stoull(arguments.at(1));
  CUfunction idle = load_kernel("idle");
  CUfunction busy = load_kernel("busy");
  CUfunction head = load_kernel("head");
  CUstream stream = create_stream();
  for (int phase = 0; phase < kPhases; ++phase) {
    if (phase > 0) sleep_ms(kPauseMs);
    if (phase == 1 && jump_ns > 0) advance_simulated_clock(jump_ns);
    for (int i = 0; i < kLaunches; ++i) {
      launch(idle, duration_ns, stream);
      CHECK(cuStreamSynchronize(stream));
    }
    launch(head, 2 * kMillisecond, stream);
    launch(busy, duration_ns, stream, kLaunches);
    CHECK(cuStreamSynchronize(stream));
  }
}

// STEPS, and then NAME LAUNCHES NANOSECONDS for each part of a step. It waits after every step.
SCENARIO(steps) {
  constexpr size_t kFields = 3;
  use_primary_context();
  std::map<std::string, CUfunction> functions;
  for (int left = std::stoi(arguments.at(0)); left > 0; --left) {
    for (size_t at = 1; at < arguments.size(); at += kFields) {
      CUfunction& function = functions[arguments[at]];
      if (function == nullptr) function = load_kernel(arguments[at]);
      launch(function, std::stoull(arguments.at(at + 2)), nullptr, std::stoi(arguments[at + 1]));
    }
    CHECK(cuCtxSynchronize());
  }
}

// STREAMS ROUNDS NANOSECONDS ORDER (together or in_turn). A round launches once on each stream.
SCENARIO(stream_rounds) {
  use_primary_context();
  CUfunction function = load_kernel("work");
  std::vector<CUstream> streams(std::stoi(arguments.at(0)));
  for (CUstream& stream : streams) stream = create_stream();
  for (int left = std::stoi(arguments.at(1)); left > 0; --left) {
    for (CUstream stream : streams) {
      launch(function, std::stoull(arguments.at(2)), stream);
      if (arguments.at(3) == "in_turn") CHECK(cuStreamSynchronize(stream));
    }
  }
  CHECK(cuCtxSynchronize());
}

// NANOSECONDS. Signals stop the thread in pairs, a few microseconds apart, as it launches.
SCENARIO(stopped_twice) {
  constexpr int kStops = 200;
  static timer_t timer;
  static std::atomic<int> stops = 0;
  use_primary_context();
  CUfunction function = load_kernel("work");
  const uint64_t duration_ns = std::stoull(arguments.at(0));
  if (timer_create(CLOCK_MONOTONIC, nullptr, &timer) != 0) fail("there is no timer");
  std::signal(SIGALRM, [](int) {
    const long stop = stops++;
    const bool is_second = stop % 2 == 1;
    const timespec pause{0, stop % 4 % 3 == 0 ? 1'000'000 : 2'000'000};
    nanosleep(&pause, nullptr);
    const itimerspec next{{}, {0, is_second ? 200'000 + stop * 37 : 500 + stop * 50}};
    if (stop < kStops) timer_settime(timer, 0, &next, nullptr);
  });
  std::raise(SIGALRM);
  while (stops <= kStops) launch(function, duration_ns);
  CHECK(cuCtxSynchronize());
}

// Prints the variable as the driver finds it when it starts.
SCENARIO(queue_count) {
  const char* queues = std::getenv("CUDA_DEVICE_MAX_CONNECTIONS");
  std::puts(queues != nullptr ? queues : "unset");
  use_primary_context();
  run_batch("work");
}

}  // namespace
}  // namespace gtime::programs
