#pragma once

// The records that a run holds: what the shim writes and the commands read.
// docs/internals/run-format.md gives the layout on disk and the rules for changing it.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "record/schema/call_stack.hpp"
#include "record/schema/host_call.hpp"
#include "record/schema/incident.hpp"
#include "record/schema/library_call.hpp"
#include "record/schema/shared_text.hpp"
#include "stats/busy_time.hpp"
#include "stats/distribution.hpp"
#include "stats/time_series.hpp"

namespace gtime {

inline constexpr size_t kMaxNameBytes = size_t{16} << 10;

// Why a launch was not timed. The numbers are stored: add at the end only.
enum class Reason : uint8_t {
  name_filter,
  device_filter,
  warm_up,
  max_timed,
  pool_empty,
  event_failed,
  shared_stream,
  stalled,
  multi_device,
  fault,
  context_destroyed,
  unfinished_at_exit,
  abrupt_end,
  sampled_out,
  error_pending,
  in_graph,
  outside_range,
  outside_window,
  single_queue,
  paused,
  end_not_seen,
  no_thread,
  no_timestamps,
  queue_full,
  any_order,
};
inline constexpr size_t kReasonCount = static_cast<size_t>(Reason::any_order) + 1;

// How the totals treat a launch that was not timed.
enum class ReasonKind {
  excluded,     // by the user's choice or because its graph has its time, and not estimated
  sampled_out,  // estimated
  lost,         // estimated, with a warning
};

struct ReasonInfo {
  std::string_view key;
  ReasonKind kind;
  std::string_view explanation;
  bool by_chance = false;  // a loss that says nothing of how long the launch took
};
const ReasonInfo& describe(Reason reason);

struct ReasonCounts {
  std::array<uint64_t, kReasonCount> counts{};

  uint64_t& operator[](Reason reason) { return counts[static_cast<size_t>(reason)]; }
  uint64_t operator[](Reason reason) const { return counts[static_cast<size_t>(reason)]; }
  void merge(const ReasonCounts& other);
  uint64_t excluded() const;
  uint64_t filtered() const { return excluded() - (*this)[Reason::in_graph]; }
  // Made outside the window, or during a pause.
  uint64_t while_off() const { return (*this)[Reason::outside_window] + (*this)[Reason::paused]; }
  uint64_t sampled_out() const { return (*this)[Reason::sampled_out]; }
  uint64_t lost() const;
  uint64_t estimated() const { return sampled_out() + lost(); }
  // Those with a count.
  std::vector<Reason> reasons() const;
};

// How a reading was taken. The numbers are stored: add at the end only.
enum class Method : uint8_t {
  event_pair,      // an event before the launch and one after
  deferred_event,  // one event a launch, placed ahead of the stream's next command
  stamps,          // stamp kernels
  gated,           // a gate kernel before the launch, and an event or a stamp after
  polled,          // an event without timing, which the host polls
  timestamps,      // the HIP runtime's own
};
inline constexpr size_t kMethodCount = static_cast<size_t>(Method::timestamps) + 1;

using Variables = std::map<std::string, std::string>;

// Tells one process from every other, although ids repeat over time, containers and hosts.
struct ProcessIdentity {
  std::string host;
  std::string pid_space;  // boot and PID namespace
  int32_t pid = 0;
  uint64_t start_ticks = 0;
  bool operator==(const ProcessIdentity&) const = default;
};

struct RunInfo {
  std::string id;
  std::string gtime_version;
  std::vector<std::string> command;
  int64_t started_unix_ns = 0;
  Variables settings;
  ProcessIdentity root;      // gtime-run, gtime attach, or the first preloaded process
  bool is_attached = false;  // gtime attach writes its files, and its processes may outlive it
};

// How the program under gtime-run ended.
struct RunEnd {
  int64_t ended_unix_ns = 0;
  int32_t exit_code = 0;
  int32_t signal = 0;
};
// The later time, and the status of the first that failed.
RunEnd combined_end(const RunEnd& one, const RunEnd& other);

// A process that launched kernels and recorded nothing.
struct MissingProcess {
  int32_t pid = 0;
  std::string cause;
};

// From gtime pause or gtime resume.
struct PauseChange {
  int64_t at_unix_ns = 0;
  bool paused = false;
};

// Marks a rank as present in the run of its job.
struct RankSlot {
  int32_t rank = 0;
  std::string token;  // which only that rank's processes know
  ProcessIdentity holder;
};

// Shows readers on other hosts that gtime-run is alive.
struct Heartbeat {
  int64_t at_unix_ns = 0;
};

struct Library {
  std::string file;
  uint64_t size_bytes = 0;  // tells builds apart where the file name has only a major version
};

struct ProcessInfo {
  std::string run_id;
  ProcessIdentity identity;
  std::vector<std::string> command;
  std::string job;
  int32_t rank = -1;
  // The first launch, on the wall clock and on the clock of the timeline.
  int64_t started_unix_ns = 0;
  int64_t started_monotonic_ns = 0;
  Variables settings;
  Variables gpu_variables;
  std::vector<Library> libraries;
  std::string job_key;   // empty unless its job has several ranks
  int32_t job_size = 0;  // likewise 0
  int64_t flush_ns = 0;
  bool began_late = false;  // the driver was loaded before the shim, which may so have missed calls
};

// The cost of a device's markers, as the shim measured it.
struct Calibration {
  uint32_t samples = 0;       // 0 while the figures are only assumed
  int64_t empty_pair_ns = 0;  // what two events read with nothing between them
  int64_t fixed_ns = 0;       // what a pair reads more than its kernel behind other work
  int64_t resolution_ns = 0;
  // The markers' cost was measured on this card with stamp kernels. Otherwise it is assumed from
  // the empty pair and ratios seen on H100 and H200, or on HIP only the empty pair is taken out.
  bool is_measured = false;
  int64_t stamp_ns = 0;   // what two stamps read more than their kernel; 0 without stamps
  std::string no_stamps;  // why stamps, or on HIP the runtime's timestamps, were not used
};

// What timing has cost the process, by the shim's own estimate.
struct Overhead {
  uint64_t cost_ns = 0;
  uint64_t active_ns = 0;   // in which it launched or had work on the GPU, the cost included
  uint64_t overlap_ns = 0;  // of the cost, what a budget took to be lost overlap
  bool leaves_out_overlap = false;  // which streams that share a hardware queue may have lost
};

struct ProcessStatus {
  bool finished = false;
  int64_t at_unix_ns = 0;
  uint64_t timeline_dropped = 0;  // entries that never reached the disk
  std::vector<std::string> warnings;
  std::map<uint32_t, Calibration> calibrations;  // by device
  Overhead overhead;
  std::map<uint32_t, Activity> activities;  // by device
  uint32_t profiler_starts = 0;
  bool paused = false;
  std::vector<Incident> incidents;
  bool recovered =
      false;  // the collector wrote it after the process had ended, with all its counts
};

// The definitions that rows refer to. Ids are per process and start at 1.

inline constexpr const char* kCudaVendor = "cuda";
inline constexpr const char* kHipVendor = "hip";

inline constexpr const char* kFixedCost = "fixed_cost";
inline constexpr const char* kHostWait = "host_wait";
inline constexpr const char* kBlockingCall = "blocking_call";

struct Device {
  uint32_t id = 0;
  std::string vendor;
  int32_t ordinal = 0;  // as the process numbers it
  std::string name;
  std::string uuid;
  std::string architecture;
  uint32_t multiprocessors = 0;
  uint64_t memory_bytes = 0;
  std::string driver_version;
  bool simulated = false;
  std::vector<std::string> corrections;  // what was taken out of the raw readings
};

enum class WorkKind : uint8_t {
  kernel,
  graph,
  // Stored for a graph whose kernels have rows too, so that a reader which would count their time
  // twice refuses the run. Other readers take it for `graph`.
  graph_with_kernels,
  copy,
  memset,
};
constexpr bool is_transfer(WorkKind kind) {
  return kind == WorkKind::copy || kind == WorkKind::memset;
}

// The name that a process's graphs share once it has too many to number.
inline constexpr std::string_view kOtherGraphs = "[other graphs]";

struct Kernel {
  uint32_t id = 0;
  WorkKind kind = WorkKind::kernel;
  SharedText mangled;
  // Of a copy or a memset, as the keys that reports show.
  std::string direction;
  std::string source;
  std::string destination;

  bool uses_device() const { return direction != "host_to_host"; }
};

// What the driver says that a kernel takes. Kernels of one name can differ.
struct Resources {
  uint32_t registers = 0;
  uint32_t static_shared_bytes = 0;
  uint32_t local_bytes = 0;
  auto operator<=>(const Resources&) const = default;  // NOLINT(modernize-use-nullptr): as below
};

struct KernelResources {
  uint32_t kernel = 0;
  uint32_t device = 0;
  Resources resources;
  uint32_t variant = 0;  // as in Row
};

// One of the program's ranges, within those that were open round it.
struct Range {
  uint32_t id = 0;
  uint32_t parent = 0;  // a lower id, or 0
  std::string domain;   // empty for the default one
  std::string label;
};

enum class StreamKind : uint8_t { created, legacy, per_thread };

struct Stream {
  uint32_t id = 0;
  uint32_t device = 0;
  StreamKind kind = StreamKind::created;
  uint64_t driver_id = 0;
  uint32_t multiprocessors = 0;  // those of the device that its kernels may use; 0 if unknown
};

// All zero where there is none: for a graph, and in a row that others were folded into. A copy's
// grid holds the number of bits in its size, and 1 if its call may wait for it.
struct Shape {
  std::array<uint32_t, 3> grid{};
  std::array<uint32_t, 3> block{};
  uint32_t shared_bytes = 0;
  auto operator<=>(const Shape&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14
};

// What the Shape of a copy or a memset means.
struct TransferShape {
  explicit TransferShape(const Shape& shape)
      : min_bytes(uint64_t{1} << (std::clamp(shape.grid[0], 1U, 64U) - 1)),
        may_wait(shape.grid[1] != 0) {}

  uint64_t min_bytes;  // each is below twice this
  bool may_wait;
};

// The launches of one process that agree in all of these, and are therefore counted together.
struct Row {
  uint32_t id = 0;
  uint32_t kernel = 0;
  uint32_t device = 0;
  uint32_t stream = 0;  // 0 when streams were folded together
  Shape shape;
  uint32_t graph = 0;  // for launches within a graph, that graph's id among the kernels
  uint32_t range = 0;  // the innermost
  uint32_t stack = 0;
  // Which of the functions of its name, from 1 and by first launch; 0 if that is not known.
  uint32_t variant = 0;
  uint32_t call = 0;         // the library call that launched them
  bool starts_call = false;  // no kernel came before them in it, so they count its calls
};

// The first stack of a row's launches in one context. It outlasts the trace, whose start is
// dropped.
struct FirstStack {
  uint32_t row = 0;
  uint32_t previous_row = 0;
  uint8_t depth = 0;  // as in HostCall
  int32_t thread = 0;
  uint16_t stack = 0;
};

struct Definitions {
  std::vector<Device> devices;
  std::vector<Kernel> kernels;
  std::vector<Stream> streams;
  std::vector<Row> rows;
  std::vector<KernelResources> resources;
  std::vector<Range> ranges;
  std::vector<Module> modules;
  std::vector<PythonFrame> python_frames;
  std::vector<CallStack> stacks;
  std::vector<LibraryCall> library_calls;
  std::vector<FirstStack> first_stacks;

  // In the order in which they are stored.
  static constexpr std::tuple kLists{
      &Definitions::devices,       &Definitions::kernels,       &Definitions::streams,
      &Definitions::rows,          &Definitions::resources,     &Definitions::ranges,
      &Definitions::modules,       &Definitions::python_frames, &Definitions::stacks,
      &Definitions::library_calls, &Definitions::first_stacks};

  template <class Visit>
  static void for_each_list(const Visit& visit) {
    std::apply([&](auto... list) { (visit(list), ...); }, kLists);
  }
  bool empty() const;
  void merge(Definitions more);
};

// The counts and times of one row. Launches that are neither timed nor counted under a reason were
// still on the GPU.
struct RowTotals {
  uint64_t launches = 0;
  ReasonCounts untimed;
  Distribution times;
  TimeSeries activity;
  Distribution raw_times;
  MeanAndMax calls;           // on the host
  MeanAndMax delays;          // from the call's start to the kernel's
  uint64_t load_ns = 0;       // loading the kernel's code, at first launches
  uint64_t programmatic = 0;  // launches that may overlap the kernel before them
  SampleMeans sample_means;   // within a graph; for one with branches, of its whole time
  // In a graph's row.
  uint64_t instrumented = 0;   // replays in which its kernels were timed
  MeanAndMax besides_kernels;  // the rest of such a replay, if the graph has no branches
  std::string whole_reason;    // the key of the latest WholeReason, if there was one
  // Of the copies or memsets that no filter left out. In a row that starts library calls, their
  // bytes or their FLOPs over kFlopsPerCount.
  uint64_t bytes = 0;
  std::array<uint64_t, kMethodCount> methods{};  // readings, by Method
  // These two are weighted as `times.sum_ns` is.
  uint64_t error_ns = 0;  // the sum of each reading's bound on its systematic error
  // The readings that ran while another stream's kernel did, and so may hold a wait for
  // multiprocessors.
  uint64_t concurrent_ns = 0;
  // The GPU decides how often it runs, so `launches` may be short, or 0.
  bool is_lower_bound = false;
  // In a graph's row. The update came before the first sample, so no sample ran the same work.
  uint64_t replays_before_update = 0;
  // In a graph's row: `times`, split at the first sample.
  MeanAndMax before_sample;
  Histogram since_sample;

  void merge(const RowTotals& other);
  uint64_t launches_in_window() const { return launches - std::min(launches, untimed.while_off()); }
  uint64_t settled() const { return times.count + untimed.excluded() + untimed.estimated(); }
};
using TotalsByRow = std::map<uint32_t, RowTotals>;
void add_totals(TotalsByRow& totals, TotalsByRow more);

// Which of the larger fields of RowTotals to read. The others are left empty.
struct TotalsDetail {
  bool activity = true;
  bool raw = true;
};

// Tells one visit of a range from the next, such as two steps of a loop. For each of the outer
// eight levels of nesting, four bits count the ranges in which a thread has launched.
struct RangeVisits {
  static constexpr size_t kLevels = 8;
  static constexpr size_t kBitsPerLevel = 4;

  uint32_t bits = 0;

  void count(size_t level) {
    if (level < kLevels) bits += 1U << (kBitsPerLevel * level);
  }
  // The number of outer levels at which no range was entered in between.
  size_t levels_shared_with(RangeVisits other) const {
    const auto same_bits = static_cast<size_t>(std::countr_zero(bits ^ other.bits));
    return bits == other.bits ? SIZE_MAX : same_bits / kBitsPerLevel;
  }
};

// One timed launch. Times are the host's CLOCK_MONOTONIC.
struct TimelineEntry {
  uint32_t row = 0;
  uint32_t stream = 0;
  int32_t thread = 0;
  int64_t call_start_ns = 0;
  int64_t call_ns = 0;
  int64_t start_ns = 0;
  int64_t duration_ns = 0;
  int64_t raw_ns = 0;
  uint32_t range_visits = 0;
  bool operator==(const TimelineEntry&) const = default;
};

// Where a graph's replay stands to its first sample.
enum class SamplePhase : uint8_t { none, before_first, since_first };

// A timed launch, with all that the totals take from it.
struct TimedEntry {
  TimelineEntry entry;
  uint32_t weight = 1;
  bool has_own_call = true;  // a graph's kernels share its launch call
  Method method = Method::event_pair;
  SamplePhase sample_phase = SamplePhase::none;
  int64_t error_ns = 0;

  void add_to(RowTotals& row, uint64_t now_s) const;
};

}  // namespace gtime
