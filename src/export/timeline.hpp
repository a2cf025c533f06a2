#pragma once

// Lays a run's launches, steps, waits and counters out on tracks, for every format that has a
// timeline.

#include "export/counters.hpp"
#include "export/host_slices.hpp"
#include "export/launches.hpp"
#include "export/step_slices.hpp"

namespace gtime {

// A process's threads, its use of one device, or a card's counters.
struct TrackGroup {
  uint32_t id = 0;  // groups and tracks are numbered together, from 1
  int32_t pid = 0;  // unique in the export; the process's own where that is free
  std::string name;
};

// Nothing on a track overlaps, except that calls and ranges lie within ranges.
struct Track {
  enum class Kind { thread, ranges, replays, stream, steps, host_slices, counter };

  uint32_t id = 0;
  const TrackGroup* group = nullptr;
  Kind kind = Kind::thread;
  int64_t number = 0;  // unique in the group: the thread's or the stream's own, if it has one
  int64_t order = 0;   // among the group's tracks
  std::string name;

  bool is_on_host() const {
    return kind == Kind::thread || kind == Kind::steps || kind == Kind::host_slices;
  }
};

// From the first launch of one visit of a range to the last.
struct RangeSlice {
  size_t origin = 0;
  size_t depth = 0;
  int64_t start_ns = 0;
  int64_t end_ns = 0;
};

// Groups and tracks come before their first use, and stay valid until their process has been read.
class TimelineSink {
 public:
  virtual ~TimelineSink() = default;

  virtual void add_group(const TrackGroup& /*group*/) {}
  virtual void add_track(const Track& /*track*/) {}
  // `call` numbers the calls from 1. The kernels of a graph's replay share one.
  virtual void add_call(const Track& /*track*/, const TimedLaunch& /*launch*/, uint64_t /*call*/) {}
  virtual void add_work(const Track& track, const TimedLaunch& launch, uint64_t call,
                        bool is_first_of_call) = 0;
  virtual void begin_range(const Track& /*track*/, const RangeSlice& /*range*/) {}
  virtual void end_range(const Track& /*track*/, const RangeSlice& /*range*/) {}
  virtual void add_step(const Track& /*track*/, const StepSlice& /*step*/) {}
  virtual void add_host_slice(const Track& /*track*/, const HostSlice& /*slice*/) {}
  virtual void add_counter(const Track& /*track*/, const CounterSeries& /*counter*/) {}
  // A launch that has no reading. It may overlap others on either track.
  virtual void add_estimate(const Track& /*thread*/, const Track& /*stream*/,
                            const TimedLaunch& /*launch*/) {}
};

// What a timeline has besides the timed launches and the steps.
enum class TimelineExtras {
  none,
  whole_run,    // every process's host slices, and the cards' counters
  main_process  // its host slices and estimates, and it comes first
};

// Gives the sink what overlaps the export's period, of its rank or of all.
void walk_timeline(ExportJob& job, const Variants& variants, TimelineSink& sink,
                   TimelineExtras extras);

// Each process's rank. Those without one are numbered after the highest.
std::vector<int32_t> ranks_of(const Run& run);

// The runtime's usual call for such work. gtime does not record which entry point was used.
std::string call_name(const Variant& variant);
// As PyTorch's traces have them.
const char* category_of(const Variant& variant);
const char* category_of(const HostSlice& slice);
const char* range_category(const Track& track);

}  // namespace gtime
