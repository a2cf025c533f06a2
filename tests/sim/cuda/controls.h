#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <string_view>

// The variables through which a test steers the driver. README.md lists them.
namespace gtime::sim {

struct Controls {
  int device_count;
  int64_t clock_ppm;
  bool launch_blocking;
  bool one_hardware_queue;
  int reported_version;
  size_t free_memory_bytes;
};

const Controls& controls();

// Counts the calls to every form of one entry point, and holds up or fails them on request.
struct CallControl {
  static constexpr uint64_t kNoCall = std::numeric_limits<uint64_t>::max();

  // False if this call is to fail. Never returns if it is to hang.
  bool admit();

  std::atomic<uint64_t> calls{0};
  uint64_t first_failing_call = kNoCall;
  uint64_t only_failing_call = kNoCall;
  uint64_t first_hanging_call = kNoCall;
  uint64_t stalling_call = kNoCall;
};

CallControl& call_control(std::string_view base_name);

}  // namespace gtime::sim
