#pragma once

// The checks of the timer's scenarios. Each backend's file compiles its own copy.

#include <cstdlib>
#include <gtime/timer.hpp>
#include <string>

#include "support/scenario.hpp"

#if defined(GTIME_TIMER_CUDA)
#define BACKEND_NAME "cuda"
#elif defined(GTIME_TIMER_HIP)
#define BACKEND_NAME "hip"
#else
#define BACKEND_NAME "host"
#endif

// One program holds a scenario for several backends, as "host.name", "cuda.name" or "hip.name".
#define TIMER_SCENARIO(name)                                 \
  void name(const Arguments&);                               \
  const Scenario name##_entry(BACKEND_NAME "." #name, name); \
  void name(const Arguments&)

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define EXPECT_ERROR(statement, text) expect_error([&] { statement; }, text, __LINE__)

namespace gtime::programs {
namespace {

constexpr uint64_t kWorkNs = 2'000'000;
constexpr Timer::Duration kWork = std::chrono::nanoseconds(kWorkNs);

inline void expect(bool holds, const char* what, int line) {
  if (!holds) fail("line " + std::to_string(line) + ": " + what);
}

// Returns the error's code.
template <class Statement>
int expect_error(Statement statement, const char* text, int line) {
  try {
    statement();
  } catch (const TimerError& error) {
    expect(std::string(error.what()).find(text) != std::string::npos, error.what(), line);
    return error.code();
  }
  fail("line " + std::to_string(line) + ": nothing was thrown");
}

// A reading lies between the work that it spans and the host's time round it all, however slow
// the machine is.
class Bounds {
 public:
  bool hold(Timer::Duration reading, Timer::Duration work) const {
    return reading >= work && reading <= std::chrono::nanoseconds(monotonic_ns() - since_ns_);
  }

 private:
  int64_t since_ns_ = monotonic_ns();
};

// A runtime may wait for its kernels at exit.
[[noreturn]] inline void abandon_gpu() { std::_Exit(0); }

}  // namespace
}  // namespace gtime::programs
