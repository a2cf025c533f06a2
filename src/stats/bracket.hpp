#pragma once

// Corrects the time between the two events round a launch, its bracket, to the time of the kernel
// alone. docs/internals/accuracy.md has the model and its fit.

#include <cstdint>
#include <optional>

namespace gtime {

// The host's clock, read between the three calls of a timed launch: record, launch, record.
struct HostTimestamps {
  int64_t before_start = 0;
  int64_t before_call = 0;
  int64_t after_call = 0;
  int64_t after_stop = 0;

  int64_t start_record_ns() const { return before_call - before_start; }
  int64_t call_ns() const { return after_call - before_call; }
  int64_t stop_record_ns() const { return after_stop - after_call; }
};

// The model's factors, which events cannot measure and which are fitted against a profiler. With
// the defaults, only what was measured is taken out.
struct BracketFit {
  // In empty pairs: what two events read with nothing between them.
  double excess_when_busy = 1;
  double excess_when_idle = 1;  // besides the wait for the host
  double stream_cost = 2;       // what a pair adds to a busy stream
  double unhindered_stop = 0;   // how late a stop event fires that has nothing to wait for
  double empty_kernel = 0;
  double blocking_call = 0;          // with the next, what a blocking call takes besides its kernel
  double blocking_call_records = 0;  // in record calls
  double excess_in_graph = 1;        // of two event nodes round a kernel
  double event_node_cost = 1;        // what an event node adds to a chain of kernels
  // The part of a call that comes after it has handed its command to the GPU.
  double record_tail = 0;
  double launch_tail = 0;
  // Where it is not known what a record call takes, a stall is this many times the quickest.
  int64_t stalled_records = 4;
  // One that takes no longer is trusted to have issued its event last, although it may first have
  // ordered streams or woken a thread.
  int64_t busy_record_ns = 50'000;
  int64_t assumed_empty_pair_ns = 0;  // until one is measured
  bool stages_by_mib = false;         // the driver moves pageable memory in pieces of that size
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

// A record call that takes longer was held up, and issued its event at no known moment.
inline constexpr int64_t kStalledRecordNs = 10'000;

// One launch between its two events, with every time on the host's clock.
struct Bracket {
  HostTimestamps host;
  int64_t start_fired_ns = 0;
  int64_t raw_ns = 0;  // from the start event's firing to the stop event's
  Submission submission = Submission::at_end_of_call;
  int64_t stalled_record_ns = kStalledRecordNs;  // more where every record call is slow
  Staging staging;
};

struct Execution {
  int64_t start_ns = 0;
  int64_t duration_ns = 0;
};

// When the start event would fire on an idle stream.
int64_t start_issued_ns(const HostTimestamps& host, const BracketFit& fit);

// The reading less the events' own time and the wait for the host; never negative.
//
// No value if the thread was held up and the work had ended by the time that it recorded the stop
// event, since the work could then have taken any part of the delay.
std::optional<Execution> correct(const Bracket& bracket, const BracketFit& fit,
                                 int64_t empty_pair_ns);

}  // namespace gtime
