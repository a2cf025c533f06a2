#pragma once

// One line of a report, and the counts and times in it.

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "analysis/estimate/work.hpp"
#include "analysis/load/gpus.hpp"
#include "analysis/load/reading_doubts.hpp"

namespace gtime {

// launches = timed + excluded + sampled out + lost + pending
struct Counts {
  uint64_t launches = 0;
  uint64_t timed = 0;
  uint64_t pending = 0;  // still on the GPU, in a run that goes on
  ReasonCounts untimed;
  std::array<uint64_t, kMethodCount> methods{};  // of the timed
  bool is_lower_bound = false;                   // the GPU may have made more launches

  // So many were not timed that a table marks the total.
  bool is_noticeably_estimated() const {
    constexpr uint64_t kOneIn = 50;
    return kOneIn * untimed.estimated() > timed + untimed.estimated();
  }

  void merge(const Counts& other) {
    launches += other.launches;
    timed += other.timed;
    pending += other.pending;
    untimed.merge(other.untimed);
    is_lower_bound = is_lower_bound || other.is_lower_bound;
    for (size_t i = 0; i < kMethodCount; ++i) methods[i] += other.methods[i];
  }
};

// The host's side of some launches, as --latency shows it.
struct LaunchLatency {
  MeanAndMax calls;
  MeanAndMax delays;
  uint64_t load_ns = 0;
  uint64_t programmatic = 0;

  void add(const RowTotals& totals) {
    calls.merge(totals.calls);
    delays.merge(totals.delays);
    load_ns += totals.load_ns;
    programmatic += totals.programmatic;
  }
};

// The total and the mean cover launches that were sampled out or lost too.
struct Times {
  double total_ns = 0;
  bool estimated = false;
  std::optional<double> total_ci95_ns;  // unknown after one reading, or a loss not by chance
  double reading_error_ns = 0;          // the readings' part of that interval
  double concurrent_ns = 0;             // of the total, what ran beside another stream's kernel
  double mean_ns = 0;
  // Null if the total rests wholly on the kernel's other rows, or --last found no timeline.
  std::optional<double> median_ns, p99_ns, min_ns, max_ns, stddev_ns;
  bool below_resolution = false;
  bool is_lower_bound = false;  // some launches have nothing to be estimated from

  bool has_noticeable_error() const { return reading_error_ns > kNoticeableShare * total_ns; }
  bool is_noticeably_concurrent() const { return concurrent_ns > kNoticeableShare * total_ns; }
};

// What is told of a graph's replays, besides their counts and times.
struct ReplayStats {
  uint64_t instrumented = 0;
  uint64_t as_launches = 0;       // those that count as launches, for lack of their kernels'
  double kernel_launches = 0;     // not a whole number where the view splits a graph that changes
  double besides_kernels_ns = 0;  // in copies and gaps, where that is known
  bool has_uncounted = false;     // so that `kernel_launches` is a lower bound
  bool has_self_time = false;     // time that is in no kernel's line
  bool has_unlike_samples = false;
  bool has_changed_before_sample = false;
  bool had_few_replays = false;   // in some process, whatever the reason of another
  std::string_view whole_reason;  // a key; empty if all its kernels have times
};

// The largest of each resource among the kernels of one name.
struct MaxResources {
  Resources most;
  bool vary = false;
};

// A kernel or a kind of copy, or the part of it that the view's dimensions pick out. It points into
// the Run.
struct ReportLine {
  std::string name;
  std::string mangled;
  WorkKind kind = WorkKind::kernel;
  // Set where the view splits by them. Shape and stream also stay unset for folded rows.
  std::optional<Shape> shape;
  uint32_t variant = 0;
  const Stream* stream = nullptr;
  Gpu gpu;
  const Process* process = nullptr;
  int32_t rank = -1;             // also for a process that has none
  std::string_view graph;        // empty for launches outside graphs
  std::optional<size_t> origin;  // in Summary::origins

  bool has_rows = false;  // in a subtotal, although they may add no launch to it
  Counts counts;
  LaunchLatency latency;
  std::optional<Times> times;  // unknown if nothing was timed
  Histogram histogram;
  ReplayStats replays;              // for a graph
  std::optional<RowTime> per_step;  // the mean over the steady steps of the main process
  CallTotal visits;                 // in the subtotal of a range

  std::optional<MaxResources> resources;
  Work work;

  // For copies and memsets.
  const Kernel* transfer = nullptr;
  uint64_t bytes = 0;
  double bytes_in_total = 0;   // of the copies whose time is known or estimated
  double bytes_in_graphs = 0;  // in a subtotal: of those that were timed only as part of a graph

  double total_ns() const { return times ? times->total_ns : 0; }
  uint64_t bytes_with_own_time() const {
    return bytes - std::min<uint64_t>(bytes, std::llround(bytes_in_graphs));
  }
  std::optional<double> gb_per_s() const {
    if (bytes_in_total == 0 || total_ns() <= 0) return std::nullopt;
    return bytes_in_total / total_ns();
  }
  // What it adds to a sum over all kernels.
  uint64_t summed_launches() const {
    return kind == WorkKind::graph ? replays.as_launches
                                   : counts.launches - counts.untimed.filtered();
  }
  bool lacks_self_time() const { return kind == WorkKind::graph && !replays.has_self_time; }
};

}  // namespace gtime
