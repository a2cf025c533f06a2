#include "export/timeline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "report/labels.hpp"
#include "report/units.hpp"

namespace gtime {
namespace {

// A start is known less well than a length, so neighbours on a stream can seem to overlap. The
// later one is then moved. In a graph, more than a slight overlap is that of branches.
constexpr int64_t kMaxShiftNs = 1'000'000;
constexpr int64_t kMaxShiftInGraphNs = 1'000;
constexpr size_t kMaxSubtracks = 250;
// Above all that Linux gives to a process, and all that gtime gives to a stream.
constexpr int32_t kFirstSpareNumber = 5'000'000;

// What is counted over all the processes of one export.
struct Numbering {
  uint32_t tracks = 0;
  uint64_t calls = 0;
  std::set<int32_t> pids;

  int32_t pid_like(int32_t wanted) {
    const bool is_free = wanted > 0 && pids.insert(wanted).second;
    return is_free ? wanted : kFirstSpareNumber + static_cast<int32_t>(tracks);
  }
};

// Turns the ranges that a track's launches were made in into properly nested slices.
class RangeStack {
 public:
  RangeStack(TimelineSink& sink, const Track& track) : sink_(sink), track_(track) {}

  // Call it before the launch itself goes on the track.
  void add(const TimedLaunch& launch, int64_t start_ns, int64_t end_ns) {
    const std::vector<size_t>& path = launch.variant->ranges;
    const RangeVisits visits{launch.range_visits};
    // Each thread counts its own visits, so only the one that opened a slice can tell that it
    // ended.
    const auto goes_on = [&](size_t depth) {
      const Open& open = open_[depth];
      return open.slice.origin == path[depth] &&
             (open.thread != launch.thread || open.visits.levels_shared_with(visits) > depth);
    };
    size_t depth = 0;
    while (depth < std::min(open_.size(), path.size()) && goes_on(depth)) ++depth;
    close_from(depth);
    start_ns = std::max(start_ns, end_ns_);
    for (; depth < path.size(); ++depth) {
      open_.push_back({{path[depth], depth, start_ns}, launch.thread, visits});
      sink_.begin_range(track_, open_.back().slice);
    }
    end_ns_ = std::max(start_ns, end_ns);
  }

  void close_from(size_t depth) {
    for (; open_.size() > depth; open_.pop_back()) {
      open_.back().slice.end_ns = end_ns_;
      sink_.end_range(track_, open_.back().slice);
    }
  }

 private:
  struct Open {
    RangeSlice slice;
    int32_t thread = 0;
    RangeVisits visits;
  };

  TimelineSink& sink_;
  const Track& track_;
  std::vector<Open> open_;
  int64_t end_ns_ = 0;
};

// Tells whether ranges, taken in the order of their ends, can share a track.
class NestingCheck {
 public:
  // Takes the range if it holds or follows each of those so far.
  bool accepts(const Period& range) {
    if (!outermost_.empty() && range.to_ns < outermost_.back().to_ns) return false;
    const auto held = std::ranges::upper_bound(outermost_, range.from_ns, {}, &Period::from_ns);
    if (held != outermost_.begin() && std::prev(held)->to_ns > range.from_ns) return false;
    outermost_.erase(held, outermost_.end());
    outermost_.push_back(range);
    if (outermost_.size() > kMaxKept) {
      outermost_[1].from_ns = outermost_[0].from_ns;
      outermost_.pop_front();
    }
    return true;
  }

 private:
  // Older ones are joined, at worst sending a range to another track.
  static constexpr size_t kMaxKept = 4'096;

  std::deque<Period> outermost_;
};

class ProcessLayout {
 public:
  ProcessLayout(const Process& process, const Period& period, Numbering& numbering,
                TimelineSink& sink)
      : process_(process), period_(period), numbering_(numbering), sink_(sink) {}

  void add(TimedLaunch launch) {
    StreamTracks& stream = streams_[{launch.variant->row->device, launch.stream}];
    // Also outside the period, so that a launch has one time in every export.
    Subtrack& subtrack =
        place(launch, launch.variant->holds_kernels ? stream.replays : stream.subtracks);
    if (!launch.overlaps(period_)) return;
    ThreadTrack& thread = thread_of(launch.thread);
    const bool is_new_call = add_call(launch, thread);
    if (!stream.range_stack && !launch.variant->ranges.empty())
      stream.range_stack.emplace(sink_, new_device_track(launch, Track::Kind::ranges, 0));
    if (stream.range_stack) stream.range_stack->add(launch, launch.start_ns, launch.end_ns());
    sink_.add_work(track_of(subtrack, launch), launch, thread.call, is_new_call);
  }

  void add_estimate(const TimedLaunch& launch) {
    StreamTracks& stream = streams_[{launch.variant->row->device, launch.stream}];
    auto& subtracks = launch.variant->holds_kernels ? stream.replays : stream.subtracks;
    if (subtracks.empty()) subtracks.emplace_back();
    const Track& thread = *thread_of(launch.thread).track;
    sink_.add_estimate(thread, track_of(subtracks.front(), launch), launch);
  }

  void add_steps(const std::vector<StepSlice>& steps) {
    if (steps.empty()) return;
    const Track& track = new_host_track(Track::Kind::steps, 0, "Steps");
    for (const StepSlice& step : steps) sink_.add_step(track, step);
  }

  // These come before the launches.
  void add_host_slice(const HostSlice& slice) {
    size_t place = slice.kind == HostSlice::Kind::python ? kPythonPlace : kWaitsPlace;
    if (slice.kind == HostSlice::Kind::range) {
      std::vector<NestingCheck>& checks = traced_ranges_[slice.thread];
      for (place = 0; place < kMaxSubtracks; ++place) {
        if (place == checks.size()) checks.emplace_back();
        if (checks[place].accepts(slice.time)) break;
      }
      if (place == kMaxSubtracks) return;
    }
    const int64_t order = order_of(slice.thread, place);
    const Track*& track = host_tracks_[order];
    if (track == nullptr) {
      constexpr std::array kNames = {"ranges", "Python", "waits"};
      track = &new_host_track(
          Track::Kind::host_slices, order,
          fmt::format("Thread {}, {}", slice.thread, kNames.at(static_cast<size_t>(slice.kind))));
    }
    sink_.add_host_slice(*track, slice);
  }

  void finish() {
    for (auto& [id, thread] : threads_) {
      if (thread.range_stack) thread.range_stack->close_from(0);
    }
    for (auto& [key, stream] : streams_) {
      if (stream.range_stack) stream.range_stack->close_from(0);
    }
  }

 private:
  struct Subtrack {
    size_t index = 0;
    int64_t end_ns = 0;
    const Track* track = nullptr;
  };
  struct StreamTracks {
    std::vector<Subtrack> subtracks;
    std::vector<Subtrack> replays;
    std::optional<RangeStack> range_stack;
  };
  struct ThreadTrack {
    const Track* track = nullptr;
    std::optional<RangeStack> range_stack;  // where the trace has none of the thread's ranges
    uint64_t call = 0;
    int64_t recorded_start_ns = -1;  // of that call
    int64_t end_ns = 0;              // of the latest
  };

  // A thread's tracks lie together, below those of its ranges.
  enum : uint8_t { kPythonPlace = kMaxSubtracks, kCallsPlace, kWaitsPlace, kPlaces };
  static int64_t order_of(int32_t thread, size_t place) {
    return int64_t{thread} * kPlaces + static_cast<int64_t>(place);
  }

  static Subtrack& place(TimedLaunch& launch, std::vector<Subtrack>& subtracks) {
    const bool may_overlap = launch.variant->row->is_within_graph() || launch.stream == 0;
    const int64_t latest_ns = launch.start_ns + (may_overlap ? kMaxShiftInGraphNs : kMaxShiftNs);
    auto subtrack = std::ranges::find_if(
        subtracks, [&](const Subtrack& each) { return each.end_ns <= latest_ns; });
    if (subtrack == subtracks.end()) {
      subtrack = subtracks.size() < kMaxSubtracks
                     ? subtracks.insert(subtrack, {subtracks.size()})
                     : std::ranges::min_element(subtracks, {}, &Subtrack::end_ns);
    }
    launch.start_ns = std::max(launch.start_ns, subtrack->end_ns);
    subtrack->end_ns = launch.end_ns();
    return *subtrack;
  }

  const Track& track_of(Subtrack& subtrack, const TimedLaunch& launch) {
    if (subtrack.track == nullptr) {
      const auto kind = launch.variant->holds_kernels ? Track::Kind::replays : Track::Kind::stream;
      subtrack.track = &new_device_track(launch, kind, subtrack.index);
    }
    return *subtrack.track;
  }

  ThreadTrack& thread_of(int32_t id) {
    ThreadTrack& thread = threads_[id];
    if (thread.track != nullptr) return thread;
    thread.track = &new_track({.group = &group_of(nullptr),
                               .number = id,
                               .order = order_of(id, kCallsPlace),
                               .name = fmt::format("Thread {}", id)});
    if (!traced_ranges_.contains(id)) thread.range_stack.emplace(sink_, *thread.track);
    return thread;
  }

  bool add_call(TimedLaunch launch, ThreadTrack& thread) {
    const int64_t previous_ns = std::exchange(thread.recorded_start_ns, launch.call_start_ns);
    if (launch.call_start_ns == previous_ns) return false;
    const int64_t end_ns = launch.call_start_ns + launch.call_ns;
    // One that comes late lies between calls that are on the track already.
    if (end_ns >= thread.end_ns) {
      launch.call_start_ns = std::max(launch.call_start_ns, thread.end_ns);
      launch.call_ns = end_ns - launch.call_start_ns;
      thread.end_ns = end_ns;
      if (thread.range_stack) thread.range_stack->add(launch, launch.call_start_ns, end_ns);
    }
    thread.call = ++numbering_.calls;
    sink_.add_call(*thread.track, launch, thread.call);
    return true;
  }

  // Of the host if `device` is null.
  const TrackGroup& group_of(const Device* device) {
    const auto [entry, is_new] = groups_.try_emplace(device);
    if (!is_new) return entry->second;
    std::string name = process_text(process_);
    if (device != nullptr)
      name = fmt::format("GPU {}: {} ({})", device->ordinal, clean_text(device->name), name);
    const uint32_t id = ++numbering_.tracks;
    entry->second = {id, numbering_.pid_like(device != nullptr ? 0 : process_.info.identity.pid),
                     std::move(name)};
    sink_.add_group(entry->second);
    return entry->second;
  }

  const Track& new_device_track(const TimedLaunch& launch, Track::Kind kind, size_t subtrack) {
    const Stream* stream = find_by_id(process_.record.streams, launch.stream);
    std::string name = stream != nullptr ? fmt::format("Stream {}", stream->id) : "Other streams";
    if (stream != nullptr && stream->kind != StreamKind::created)
      name += stream->kind == StreamKind::legacy ? " (default)" : " (per thread)";
    if (kind != Track::Kind::stream) name += kind == Track::Kind::ranges ? ", ranges" : ", graphs";
    if (subtrack > 0) name += fmt::format(", branch {}", subtrack + 1);
    const bool is_plain = kind == Track::Kind::stream && subtrack == 0 && launch.stream != 0;
    const size_t rank =
        (size_t{launch.stream} * 4 + static_cast<size_t>(kind)) * kMaxSubtracks + subtrack;
    return new_track({.group = &group_of(launch.variant->row->device),
                      .kind = kind,
                      .number = is_plain ? launch.stream : kFirstSpareNumber + numbering_.tracks,
                      .order = static_cast<int64_t>(rank),
                      .name = std::move(name)});
  }

  const Track& new_host_track(Track::Kind kind, int64_t order, std::string name) {
    return new_track({.group = &group_of(nullptr),
                      .kind = kind,
                      .number = kFirstSpareNumber + numbering_.tracks,
                      .order = order,
                      .name = std::move(name)});
  }

  const Track& new_track(Track track) {
    track.id = ++numbering_.tracks;
    sink_.add_track(tracks_.emplace_back(std::move(track)));
    return tracks_.back();
  }

  const Process& process_;
  const Period period_;
  Numbering& numbering_;
  TimelineSink& sink_;
  std::map<const Device*, TrackGroup> groups_;
  std::deque<Track> tracks_;
  std::map<int32_t, ThreadTrack> threads_;
  std::map<int32_t, std::vector<NestingCheck>> traced_ranges_;  // by thread
  std::map<int64_t, const Track*> host_tracks_;                 // by order
  std::map<std::pair<const Device*, uint32_t>, StreamTracks> streams_;
};

bool uses_gpu(const Process& process, const Gpu& gpu) {
  return process.info.identity.host == gpu.host &&
         std::ranges::any_of(process.record.devices, [&](const auto& device) {
           return device.second.uuid == gpu.device->uuid;
         });
}

void add_counters(const ExportJob& job, const Gpu& gpu, Numbering& numbering, TimelineSink& sink) {
  const std::vector<CounterSeries> counters = counters_of(job, gpu);
  if (counters.empty()) return;
  const TrackGroup group{++numbering.tracks, numbering.pid_like(0),
                         clean_text(fmt::format("GPU {}: {} (metrics, on {})", gpu.device->ordinal,
                                                gpu.device->name, gpu.host))};
  sink.add_group(group);
  for (const CounterSeries& counter : counters) {
    const uint32_t id = ++numbering.tracks;
    const Track track{id, &group, Track::Kind::counter, id, id, counter.name};
    sink.add_track(track);
    sink.add_counter(track, counter);
  }
}

std::string period_caveat(const Period& period, bool is_empty, const Run& run) {
  const std::string bounds =
      fmt::format("from {} into the run to {}", format_duration(period.from_ns),
                  period.to_ns == INT64_MAX ? "its end" : format_duration(period.to_ns));
  return is_empty ? fmt::format("the timeline is empty: nothing was timed {}; the run took {}",
                                bounds, format_duration(run.wall_ns))
                  : fmt::format("the timeline is cut to the time {}; totals are of the whole run",
                                bounds);
}

}  // namespace

void walk_timeline(ExportJob& job, const Variants& variants, TimelineSink& sink,
                   TimelineExtras extras) {
  const std::vector<int32_t> ranks = ranks_of(job.run);
  std::vector<const Process*> processes;
  for (size_t at = 0; at < ranks.size(); ++at) {
    if (!job.rank || ranks[at] == job.rank) processes.push_back(&job.run.processes[at]);
  }
  const Process* first = extras == TimelineExtras::main_process ? job.run.main_process() : nullptr;
  std::ranges::stable_partition(processes, [&](const Process* each) { return each == first; });

  LaunchReader reader(job, variants);
  Numbering numbering;
  CallSites sites;
  bool has_damaged_calls = false;
  for (const Process* process : processes) {
    ProcessLayout layout(*process, job.period, numbering, sink);
    layout.add_steps(step_slices(job, *process));
    if (process == first || extras == TimelineExtras::whole_run) {
      has_damaged_calls |= read_host_slices(
          job, *process, sites, [&](const HostSlice& slice) { layout.add_host_slice(slice); });
    }
    reader.read(*process, [&](const TimedLaunch& launch) { layout.add(launch); });
    if (process == first)
      reader.read_estimates(*process, [&](const TimedLaunch& each) { layout.add_estimate(each); });
    layout.finish();
  }
  for (const Gpu& gpu : gpus_of(job.run)) {
    const auto uses_it = [&](const Process* process) { return uses_gpu(*process, gpu); };
    if (extras == TimelineExtras::whole_run && std::ranges::any_of(processes, uses_it))
      add_counters(job, gpu, numbering, sink);
  }
  reader.note_losses();
  if (has_damaged_calls)
    job.caveats.emplace_back("the trace of the host's calls is damaged, so it lacks some of them");
  if (job.period != Period())
    job.caveats.push_back(period_caveat(job.period, numbering.calls == 0, job.run));
}

std::vector<int32_t> ranks_of(const Run& run) {
  int32_t highest = -1;
  for (const Process& process : run.processes) highest = std::max(highest, process.info.rank);
  std::vector<int32_t> ranks;
  ranks.reserve(run.processes.size());
  for (const Process& process : run.processes)
    ranks.push_back(process.info.rank >= 0 ? process.info.rank : ++highest);
  return ranks;
}

std::string call_name(const Variant& variant) {
  const RunRow& row = *variant.row;
  const std::string vendor =
      row.device != nullptr && row.device->vendor == kHipVendor ? "hip" : "cuda";
  if (row.graph != nullptr) return vendor + "GraphLaunch";
  if (!row.is_transfer()) return vendor + "LaunchKernel";
  return vendor + (variant.kind() == WorkKind::copy ? "MemcpyAsync" : "MemsetAsync");
}

const char* category_of(const Variant& variant) {
  if (variant.holds_kernels) return "gpu_graph";
  if (!variant.row->is_transfer()) return "kernel";
  return variant.kind() == WorkKind::copy ? "gpu_memcpy" : "gpu_memset";
}

const char* category_of(const HostSlice& slice) {
  if (slice.kind == HostSlice::Kind::range) return "user_annotation";
  return slice.kind == HostSlice::Kind::python ? "python_sample" : "host_wait";
}

const char* range_category(const Track& track) {
  return track.kind == Track::Kind::thread ? "user_annotation" : "gpu_user_annotation";
}

}  // namespace gtime
