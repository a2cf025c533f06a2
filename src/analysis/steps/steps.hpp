#pragma once

// A process's steady steps, and where their time goes. docs/internals/steps.md gives the method.

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>

#include "analysis/steps/trace.hpp"
#include "names/python_files.hpp"

namespace gtime {

struct Step {
  Interval gpu;               // from the end of the work before it to the end of its own
  Interval calls;             // from its first launch call to the next step's
  uint32_t first_launch = 0;  // in the trace
  uint32_t launches = 0;
  bool is_slow = false;  // far more so than the rest, and not alone in that
};

// The parts add up to the time of all the steps.
struct TimeSplit {
  double kernels_ns = 0;
  double collectives_ns = 0;  // that no other kernel overlaps
  double copies_ns = 0;       // that no kernel overlaps
  double idle_ns = 0;

  double total_ns() const { return kernels_ns + collectives_ns + copies_ns + idle_ns; }
};

// With the names that reports give them.
inline constexpr std::array<std::pair<const char*, double TimeSplit::*>, 4> kStepParts = {
    {{"kernels", &TimeSplit::kernels_ns},
     {"collectives", &TimeSplit::collectives_ns},
     {"copies", &TimeSplit::copies_ns},
     {"idle", &TimeSplit::idle_ns}}};

// The blocking calls of one kind from one stack.
struct BlockingTime {
  uint64_t calls = 0;
  double ns = 0;
  double idle_ns = 0;        // of the GPU, within them
  double idle_after_ns = 0;  // between the launches that followed them
  double between_ns = 0;     // the host's time since another such call, with hardly a launch in it
};

struct RowTime {
  double launches = 0;
  double ns = 0;

  void merge(const RowTime& other) {
    launches += other.launches;
    ns += other.ns;
  }
};

// What some of the steps did, and what the host was doing while their GPU was idle.
struct StepTotals {
  struct Blocking {
    CallKind kind = CallKind::stream_synchronize;
    uint16_t stack = 0;
    bool is_large_pageable_copy = false;

    bool only_waits() const { return !is_allocation(kind) && !is_large_pageable_copy; }
    auto operator<=>(const Blocking&) const =
        default;  // NOLINT(modernize-use-nullptr): clang-tidy 14
  };
  // A sample of a Python thread, or else the launch that ended the pause.
  struct Pause {
    uint16_t stack = 0;
    uint32_t ended_by = 0;                           // a row; 0 for a sample
    auto operator<=>(const Pause&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14
  };

  size_t steps = 0;
  double ns = 0;
  uint64_t launches = 0;
  std::map<uint32_t, RowTime> rows;  // those within graphs too
  RowTime readbacks;                 // short copies to the host, which are all latency
  std::map<Blocking, BlockingTime> blocking;
  std::map<Pause, double> idle_in_pauses_ns;  // in which the host made no call
  double idle_between_launches_ns = 0;
  double idle_with_work_queued_ns = 0;  // in gaps too long for the GPU's own

  // Idle between launches and within waits, and in readbacks, which is where gtime's own cost
  // shows.
  double latency_ns() const;
};

struct StepAnalysis {
  // Without a repeating step, these are the periods in which the process had work for the GPU.
  std::vector<Step> steps;
  bool repeats = false;
  std::string range;  // that marks the steps, if one does
  int64_t median_ns = 0;
  int64_t p25_ns = 0;
  int64_t p75_ns = 0;
  int64_t p99_ns = 0;
  // From the first launch; unknown once that is out of the trace.
  std::optional<int64_t> warm_up_ns;
  int64_t later_ns = 0;       // from the last step to the end of all work
  size_t one_time_steps = 0;  // which are slow for a cause that does not recur, and left out
  int64_t one_time_ns = 0;

  std::optional<TimeSplit> split;  // unknown if a filter left too little to go by
  double estimated_share = 0;      // of the launches
  StepTotals usual;
  StepTotals slow;
  double own_cost_ns = 0;  // gtime's, within the steps
  // By row: how often each stack was seen, within the steps if it was there.
  std::map<uint32_t, std::map<uint16_t, uint32_t>> launch_stacks;
  // By row of a collective: its time in the steps while no other kernel ran.
  std::map<uint32_t, double> exposed_ns;

  double total_ns() const { return usual.ns + slow.ns; }
  // As far as gtime's cost shows as idle time, the steps would be so long without it.
  double without_own_cost_ns() const;
  RowTime time_of(uint32_t row) const;
  // The step in which a call at that time was made, or null.
  const Step* step_of_call(int64_t call_ns) const;
  StepTotals& totals_of(const Step& step) { return step.is_slow ? slow : usual; }
  // Visits the part of `time` within each step.
  template <class Visit>
  void for_each_step(Interval time, const Visit& visit) const {
    for (auto step = std::ranges::upper_bound(steps, time.start_ns, {},
                                              [](const Step& each) { return each.gpu.end_ns; });
         step != steps.end() && step->gpu.start_ns < time.end_ns; ++step) {
      visit(*step, Interval{std::max(time.start_ns, step->gpu.start_ns),
                            std::min(time.end_ns, step->gpu.end_ns)});
    }
  }
};

// No value if the process has nothing in its trace.
std::optional<StepAnalysis> analyze_steps(const ProcessRecord& record, const Trace& trace);

// The last step of that: fills in the split, the totals and the stacks.
void add_up_steps(StepAnalysis& analysis, const ProcessRecord& record, const Trace& trace);

// `by_start` are the launches in the order of their starts on the GPU.
void add_idle_time(StepAnalysis& analysis, const Trace& trace,
                   std::span<const TracedLaunch* const> by_start);
void add_exposed_collectives(StepAnalysis& analysis, const Trace& trace);

PythonActivity activity_of(const ProcessRecord& record, uint32_t stack_id);

// Pinning does little for a smaller one.
bool is_large_pageable_copy(const Row& row, const Kernel& kernel);

}  // namespace gtime
