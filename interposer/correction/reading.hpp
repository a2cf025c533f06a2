#pragma once

// The raw reading of one timed launch: its two markers, and what the host saw of them. The
// Corrector needs nothing else, so readings recorded on a card can be replayed in a test.

#include <cstdint>
#include <optional>

namespace gtime {

// What marks the start or the stop of a launch.
enum class Marker : uint8_t {
  event,
  stamp,
  gate,      // a start only
  polled,    // an event without timing, which the host polls
  previous,  // a start only: the stop of the launch before it
  deferred,  // a stop that is not placed yet; it becomes an event, a stamp or polled
};

// So many empty kernels go ahead of some launches' start stamps, to take a late start. A longer
// kernel gets none, since its own times scatter by more.
inline constexpr int32_t kSpacerKernels = 3;
inline constexpr int64_t kSpacersBelowNs = 20'000;

// The host's clock, read round the three steps of a timed launch: start marker, call, stop marker.
struct HostTimestamps {
  int64_t before_start = 0;
  int64_t before_call = 0;
  int64_t after_call = 0;
  int64_t after_stop = 0;

  int64_t start_record_ns() const { return before_call - before_start; }
  int64_t call_ns() const { return after_call - before_call; }
  int64_t stop_record_ns() const { return after_stop - after_call; }
};

enum class Submission : uint8_t {
  at_end_of_call,  // an ordinary kernel
  during_call,     // a graph, whose first nodes run meanwhile
  waited_for,      // a copy that begins during its call, which may then wait for its end
  blocking,        // the call returns when the work has ended
};

// A copy of pageable memory goes through the driver's own buffers. The host fills the first one
// before the GPU begins, or empties the last one after it has ended.
struct Staging {
  uint8_t mib = 0;  // the copy's size; 0 if it is not staged, or so large that one piece is nothing
  bool ends_on_host = false;
};
constexpr uint8_t staged_mib_of(uint64_t bytes) {
  const uint64_t mib = ((bytes >> 19) + 1) / 2;
  return mib <= UINT8_MAX ? static_cast<uint8_t>(mib) : 0;
}

// When the host last found something unfinished, and first found it finished. 0 for never.
struct Poll {
  int64_t pending_ns = 0;
  int64_t finished_ns = 0;
};

struct MarkerTime {
  Marker marker = Marker::event;  // never `previous` or `deferred`
  int64_t device_ns = 0;          // unless polled. Stamps and events count from different zeros
  Poll poll;
};

struct Reading {
  uint32_t row = 0;
  uint32_t stream = 0;
  HostTimestamps host;
  Submission submission = Submission::at_end_of_call;
  Staging staging;
  bool is_kernel = true;
  bool is_programmatic = false;
  bool has_warm_up_event = false;   // an event was recorded just before the start event
  bool has_spacer_kernels = false;  // empty ones ran just before the start stamp
  bool follows_pause = false;
  bool follows_copy = false;
  // What two events read round an empty kernel, just ahead of such a launch.
  std::optional<int64_t> empty_bracket_ns;
  bool reuses_start = false;  // the stop event of the launch before, recorded back then
  MarkerTime start;
  MarkerTime stop;
  // For a polled stop: when the start event of the next launch fired, if that was already queued.
  std::optional<int64_t> next_start_ns;
  // When polls saw an event on the idle stream just before, counted from its record call.
  Poll latency_probe;
  int64_t deferred_until_ns = 0;  // when a deferred stop was queued; else 0
  bool stop_came_late = false;    // the launch had ended by then
  // Where a calibration event followed the stop event: its distance, and when its record call
  // returned.
  std::optional<int64_t> calibration_ns;
  int64_t after_calibration_ns = 0;
};

// The markers of one calibration run, in the order in which they ran. An empty kernel ran between
// each and the next, but for the last two stamps.
struct CalibrationReading {
  int64_t first_stamp_ns = 0;
  int64_t second_stamp_ns = 0;
  int64_t third_stamp_ns = 0;
  int64_t first_event_ns = 0;
  int64_t second_event_ns = 0;
  int64_t rounding_ns = 0;        // how far the events' clock may have slipped since the last run
  bool is_in_deep_queue = false;  // milliseconds of work were ahead of it
};

}  // namespace gtime
