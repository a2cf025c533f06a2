#pragma once

// An interval between two events, on either vendor's runtime.

#include <memory>
#include <type_traits>
#include <utility>

#include "backend.hpp"

#ifdef GTIME_TIMER_CUDA
#include "cuda_calls.hpp"
#else
#include "hip_calls.hpp"
#endif

namespace gtime {
inline namespace GTIME_DETAIL_NAMESPACE {
namespace timer_backend {

struct EventDeleter {
  void operator()(Event event) const noexcept {
    try {
      sparing_last_error([&] { destroy_event(event); });
    } catch (...) {
      // After a fault, or at exit, the event has gone with its context.
    }
  }
};
using OwnedEvent = std::unique_ptr<std::remove_pointer<Event>::type, EventDeleter>;

template <class Calls>
void on_device(int device, Calls calls) {
  const int previous = current_device();
  if (previous == device) return calls();
  set_device(device);
  try {
    calls();
  } catch (...) {
    set_device(previous);
    throw;
  }
  set_device(previous);
}

class Interval {
 public:
  // A default stream is the current device's, as it is for the launches that follow.
  void begin(Stream stream, RecordFlags flags) {
    check_can_record(stream);
    sparing_last_error([&] {
      if (start_.event) return record(start_, stream, flags);
      // Kept only on success, so that a start on the wrong device can be tried again.
      Interval first;
      first.device_ = current_device();
      first.start_.event.reset(create_event());
      first.stop_.event.reset(create_event());
      first.record(first.start_, stream, flags);
      *this = std::move(first);
    });
  }
  void begin_again(Stream stream, RecordFlags flags) {
    record_on_own_device(start_, stream, flags);
  }
  void end(Stream stream, RecordFlags flags) { record_on_own_device(stop_, stream, flags); }

  bool is_captured() const { return start_.was_last_captured || stop_.was_last_captured; }

  bool is_finished() const {
    float elapsed_ms = 0;
    bool finished = false;
    try {
      sparing_last_error([&] { finished = read(elapsed_ms); });
    } catch (const TimerError& error) {
      if (!means_never_launched(error)) throw;
    }
    return finished;
  }

  Milliseconds wait() const {
    float elapsed_ms = 0;
    try {
      sparing_last_error([&] {
        while (!read(elapsed_ms)) pause_for(start_.event.get(), stop_.event.get());
      });
    } catch (const TimerError& error) {
      if (!means_never_launched(error)) throw;
      throw TimerError("the graph that captured the timer has not been launched");
    }
    return Milliseconds(elapsed_ms);
  }

 private:
  struct Mark {
    OwnedEvent event;
    bool is_in_a_graph = false;
    bool was_last_captured = false;
  };

  void record_on_own_device(Mark& mark, Stream stream, RecordFlags flags) {
    check_can_record(stream);
    sparing_last_error([&] {
      // Switching back would create a context on a device that this thread may never use.
      if (!is_default(stream)) return record(mark, stream, flags);
      on_device(device_, [&] { record(mark, stream, flags); });
    });
  }

  void record(Mark& mark, Stream stream, RecordFlags flags) {
    const bool captured = is_capturing(stream);
    if (captured && flags != RecordFlags::external) {
      throw TimerError(
          "the stream is capturing; use start() and stop() with RecordFlags::external, and read "
          "the timer after a launch of the graph");
    }
    if (&mark == &stop_ && captured != start_.was_last_captured) {
      throw TimerError("only one of start() and stop() is in a capture");
    }
    if (captured && !mark.is_in_a_graph) {
      // A used event would give its old time until the graph has run.
      on_device(device_, [&] { mark.event.reset(create_event()); });
      mark.is_in_a_graph = true;
    }
    try {
      (captured ? record_in_graph : record_now)(mark.event.get(), stream);
    } catch (const TimerError& error) {
      if (error.code() != kInvalidHandle) throw;
      throw TimerError(std::string(error.what()) + "; the stream must be one of the timer's " +
                           "device, " + std::to_string(device_),
                       error.code());
    }
    mark.was_last_captured = captured;
  }

  bool read(float& elapsed_ms) const {
    return try_read(start_.event.get(), stop_.event.get(), elapsed_ms);
  }

  // Both runtimes call an event that was never recorded an invalid handle. Their headers allow for
  // the other code too.
  bool means_never_launched(const TimerError& error) const {
    return is_captured() && (error.code() == kInvalidHandle || error.code() == kCapturedEvent);
  }

  int device_ = 0;
  Mark start_;
  Mark stop_;
};

}  // namespace timer_backend
}  // namespace GTIME_DETAIL_NAMESPACE
}  // namespace gtime
