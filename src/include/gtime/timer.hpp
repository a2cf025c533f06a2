#pragma once

// A timer for work on a CUDA or HIP stream, or on the host when built with neither. It needs C++11
// and nothing else of gtime. The manual is docs/reference/timer.md.

#include <cstdint>
#include <cstdio>
#include <iostream>
#include <memory>
#include <string>
#include <utility>

#include "detail/backend.hpp"
#include "detail/label_range.hpp"
#include "detail/types.hpp"

#ifdef GTIME_TIMER_HOST
#include "detail/host_interval.hpp"
#else
#include "detail/event_interval.hpp"
#endif

namespace gtime {
inline namespace GTIME_DETAIL_NAMESPACE {

// Move-only, and for one thread at a time. It belongs to the device that is current at its first
// start(), and makes no call to the runtime before that. Failures and misuse throw TimerError.
class Timer {
 public:
  using Duration = timer_detail::Milliseconds;
  using Stream = timer_backend::Stream;

  static constexpr TimerBackend backend() noexcept { return timer_backend::kBackend; }
  // As the vendor states it; on the host, one tick of the clock.
  static Duration resolution() noexcept { return timer_backend::resolution(); }

  Timer() : Timer(std::string()) {}
  explicit Timer(std::string label) : label_(std::move(label)), state_(new State()) {}

  const std::string& label() const noexcept { return label_; }

  void start(Stream stream = nullptr, RecordFlags flags = RecordFlags::none) {
    run_as("start", [&](State& state) {
      require(state.phase != Phase::running, "the timer is running; stop() or restart() it");
      state.interval.begin(stream, flags);
      state.range.begin(label_);
      state.stream = stream;
      state.flags = flags;
      state.phase = Phase::running;
    });
  }

  // Drops the interval, running or not, and starts as the last start() did. The total stays.
  void restart() {
    if (state_ && state_->phase == Phase::unused) return start();
    run_as("restart", [&](State& state) {
      state.interval.begin_again(state.stream, state.flags);
      state.range.begin(label_);
      state.phase = Phase::running;
    });
  }

  // What is left out is as it was for start(). No form waits.
  void stop() {
    run_as("stop", [](State& state) { end(state, state.stream, state.flags); });
  }
  void stop(Stream stream) {
    run_as("stop", [&](State& state) { end(state, stream, state.flags); });
  }
  void stop(Stream stream, RecordFlags flags) {
    run_as("stop", [&](State& state) { end(state, stream, flags); });
  }

  Duration stop_and_wait() { return stop_and_wait(state_ ? state_->stream : nullptr); }
  Duration stop_and_wait(Stream stream) {
    return run_as("stop_and_wait", [&](State& state) {
      end(state, stream, RecordFlags::none);
      return state.interval.wait();
    });
  }

  // Whether elapsed() would give a time without waiting.
  bool ready() const {
    return run_as("ready", [](const State& state) {
      const bool is_stopped = state.phase == Phase::stopped || state.phase == Phase::added;
      return is_stopped && state.interval.is_finished();
    });
  }

  // Waits for the work before stop(). A captured timer gives the time of the latest replay.
  Duration elapsed() const { return run_as("elapsed", wait); }

  // elapsed() for each of the iterations that it spans.
  Duration mean(std::int64_t iterations) const {
    return run_as("mean", [&](const State& state) {
      require(iterations > 0, "the number of iterations must be at least 1");
      return wait(state) / static_cast<double>(iterations);
    });
  }

  // Adds elapsed(), unless this interval is already in the total.
  void add_to_total() {
    run_as("add_to_total", [](State& state) {
      require_stopped(state);
      require(!state.interval.is_captured(),
              "a captured timer cannot tell a new replay from one that it has added; call "
              "add_to_total(elapsed()) once for each");
      if (state.phase == Phase::added) return;
      state.total += state.interval.wait();
      state.phase = Phase::added;
    });
  }
  void add_to_total(Duration time) {
    run_as("add_to_total", [&](State& state) { state.total += time; });
  }

  Duration total() const {
    return run_as("total", [](const State& state) { return state.total; });
  }

  void reset_total() {
    run_as("reset_total", [](State& state) {
      state.total = Duration::zero();
      if (state.phase == Phase::added) state.phase = Phase::stopped;
    });
  }

 private:
  enum class Phase { unused, running, stopped, added };

  struct State {
    timer_backend::Interval interval;
    timer_detail::LabelRange range;
    Phase phase = Phase::unused;
    Stream stream = nullptr;
    RecordFlags flags = RecordFlags::none;
    Duration total = Duration::zero();
  };

  static void require(bool condition, const char* complaint) {
    if (!condition) throw TimerError(complaint);
  }
  static void require_started(const State& state) {
    require(state.phase != Phase::unused, "the timer has not been started");
  }
  static void require_stopped(const State& state) {
    require_started(state);
    require(state.phase != Phase::running, "the timer has not been stopped");
  }

  static void end(State& state, Stream stream, RecordFlags flags) {
    require_started(state);
    require(state.phase == Phase::running, "the timer has already been stopped");
    state.interval.end(stream, flags);
    state.range.end();
    state.phase = Phase::stopped;
  }

  static Duration wait(const State& state) {
    require_stopped(state);
    return state.interval.wait();
  }

  // Runs the body of a method, and names the method and the label in what it throws.
  template <class Body>
  auto run_as(const char* method, Body body) const -> decltype(body(std::declval<State&>())) {
    try {
      require(state_ != nullptr, "the timer has been moved from");
      return body(*state_);
    } catch (const TimerError& error) {
      const std::string which = state_ && !label_.empty() ? " of \"" + label_ + "\"" : "";
      throw TimerError("gtime::Timer::" + (method + which) + ": " + error.what(), error.code());
    }
  }

  std::string label_;
  std::unique_ptr<State> state_;
};

// Times its own lifetime on a stream, waits, and prints "label: 1.2345 ms". A failure at the end is
// printed in place of the time.
class ScopedTimer {
 public:
  GTIME_DETAIL_NODISCARD explicit ScopedTimer(std::string label, Timer::Stream stream = nullptr,
                                              std::ostream& out = std::cerr)
      : timer_(std::move(label)), out_(&out) {
    timer_.start(stream);
  }
  ScopedTimer(ScopedTimer&& other) noexcept : timer_(std::move(other.timer_)), out_(other.out_) {
    other.out_ = nullptr;
  }

  ~ScopedTimer() {
    if (out_ == nullptr) return;
    try {
      // One write, which keeps threads' lines whole and ignores the stream's formatting.
      const std::string line = outcome() + '\n';
      out_->write(line.data(), static_cast<std::streamsize>(line.size()));
    } catch (...) {
      // There is nowhere left to say so.
    }
  }

 private:
  std::string outcome() {
    try {
      char time[32];
      std::snprintf(time, sizeof time, "%.4f ms", timer_.stop_and_wait().count());
      return timer_.label().empty() ? time : timer_.label() + ": " + time;
    } catch (const TimerError& error) {
      return error.what();
    }
  }

  Timer timer_;
  std::ostream* out_;  // null once it has been moved from
};

}  // namespace GTIME_DETAIL_NAMESPACE
}  // namespace gtime
