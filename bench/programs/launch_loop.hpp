#pragma once

// Measures what a launch costs, in several variants within one process.
//
// Each round gives every variant a turn, so all of them meet the same clocks and noise. It prints a
// line for each round: for each variant, the host time and the time until the GPU has finished, in
// nanoseconds a launch.

#include <functional>

#include "base/cpu.hpp"
#include "basics.hpp"

namespace gtime::bench {

// Short enough never to fill the driver's queue, where a call would wait for the GPU.
inline constexpr size_t kBatch = 200;
inline constexpr size_t kEventsPerBatch = 2 * kBatch;

struct Variant {
  bool hooked = false;  // else it calls the driver's own function
  bool other_kernel = false;
  bool between_events = false;
  bool timestamped = false;  // reads the CPU's counter round each call, as gtime must
};

struct Cost {
  int64_t host_ns = 0;
  int64_t finished_ns = 0;
};

// A template, because an indirect call round each record would flatter gtime beside the bare pair.
template <class Launch, class Record, class Wait>
Cost run_batch(const Variant& variant, Launch launch, Record record, Wait wait) {
  const auto take_timestamp = [&] {
    if (variant.timestamped) read_ticks();
  };
  const int64_t began_ns = now_ns();
  for (size_t i = 0; i < kBatch; ++i) {
    take_timestamp();
    if (variant.between_events) record(2 * i);
    take_timestamp();
    launch();
    take_timestamp();
    if (variant.between_events) record(2 * i + 1);
    take_timestamp();
  }
  const int64_t host_ns = now_ns() - began_ns;
  wait();
  return {host_ns, now_ns() - began_ns};
}

// Runs a batch on a stream and events of its own.
using BatchRunner = std::function<Cost(const Variant& variant, uint64_t kernel_ns)>;

// Does what the command line asks. Each thread calls `make_runner` once.
void run_launch_loop(int argc, char** argv, const std::function<BatchRunner()>& make_runner);

// The library's own function, found with glibc's dlsym so that no preload can wrap it.
void* find_unhooked(void* library, const char* name);

}  // namespace gtime::bench
