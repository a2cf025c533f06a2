#pragma once

// An interval on the host's steady clock.

#include "backend.hpp"
#include "types.hpp"

namespace gtime {
inline namespace GTIME_DETAIL_NAMESPACE {
namespace timer_backend {

using timer_detail::Milliseconds;

// No real stream converts to this, so a file that fell back to the host by mistake does not
// compile.
using Stream = struct HostBackendHasNoStreams*;

constexpr TimerBackend kBackend = TimerBackend::host;

constexpr Milliseconds resolution() { return std::chrono::steady_clock::duration(1); }

class Interval {
 public:
  void begin(Stream /*stream*/, RecordFlags /*flags*/) { start_ = Clock::now(); }
  void begin_again(Stream stream, RecordFlags flags) { begin(stream, flags); }
  void end(Stream /*stream*/, RecordFlags /*flags*/) { stop_ = Clock::now(); }

  bool is_captured() const { return false; }
  bool is_finished() const { return true; }
  Milliseconds wait() const { return stop_ - start_; }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_;
  Clock::time_point stop_;
};

}  // namespace timer_backend
}  // namespace GTIME_DETAIL_NAMESPACE
}  // namespace gtime
