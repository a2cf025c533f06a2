// Cuts a trace into steps, and tells the steady ones from warm-up and one-time work.

#include "analysis/steps/steps.hpp"

#include <algorithm>

#include "analysis/steps/loops.hpp"
#include "names/python_files.hpp"

namespace gtime {
namespace {

constexpr size_t kMinSteps = 3;
// A longer pause ends a period of busy time.
constexpr int64_t kLongestBusyPauseNs = 10'000'000;

class StepCutter {
 public:
  explicit StepCutter(const Trace& trace) : trace_(trace) {
    const std::vector<TracedLaunch>& launches = trace.launches;
    // A persistent kernel says nothing of when a step is done.
    const int64_t longest_ns = (launches.back().gpu.end_ns - launches.front().call_ns) / 2;
    done_ns_.push_back(launches.front().gpu.start_ns);
    for (const TracedLaunch& launch : launches) {
      const bool outlasts_all = launch.gpu.ns() > longest_ns &&
                                launch.gpu.end_ns > launches.back().gpu.start_ns &&
                                &launch != &launches.back();
      done_ns_.push_back(std::max(done_ns_.back(), outlasts_all ? 0 : launch.gpu.end_ns));
    }
    for (const HostCall& call : trace.calls) {
      if (call.kind == CallKind::untraced) untraced_.push_back({call.start_ns, call.end_ns()});
      if (call.kind == CallKind::own_work) own_work_.push_back({call.start_ns, call.end_ns()});
    }
  }

  // Leaves out those in which calls are missing.
  std::vector<Step> steps_of(const Loop& loop) const {
    std::vector<Step> steps;
    for (size_t at = 0; at + 1 < loop.starts.size(); ++at) {
      const Step step = step_between(loop.starts[at], loop.starts[at + 1]);
      const Interval whole{
          step.first_launch > 0 ? call_ns(step.first_launch - 1) : step.calls.start_ns,
          call_ns(step.first_launch + step.launches - 1)};
      if (overlap_ns(untraced_, whole) < 0) steps.push_back(step);
    }
    return steps;
  }

  std::vector<Step> busy_periods() const {
    std::vector<Step> periods;
    const auto count = static_cast<uint32_t>(trace_.launches.size());
    for (uint32_t first = 0, next = 1; next <= count; ++next) {
      if (next < count && call_ns(next) - done_ns_[next] <= kLongestBusyPauseNs &&
          overlap_ns(untraced_, {call_ns(next - 1), call_ns(next)}) < 0)
        continue;
      Step& period = periods.emplace_back(step_between(first, next));
      period.gpu.start_ns =
          std::clamp(trace_.launches[first].gpu.start_ns, period.gpu.start_ns, period.gpu.end_ns);
      first = next;
    }
    return periods;
  }

  int64_t own_work_ns(const Step& step) const {
    return std::max<int64_t>(0, overlap_ns(own_work_, step.gpu));
  }
  bool has_first_launch(const Step& step) const {
    return std::ranges::any_of(std::span(trace_.launches).subspan(step.first_launch, step.launches),
                               &TracedLaunch::is_first);
  }
  // The longest time within it for which the GPU had no work.
  Interval longest_pause(const Step& step) const {
    Interval longest;
    for (uint32_t at = step.first_launch; at < step.first_launch + step.launches; ++at) {
      if (call_ns(at) - done_ns_[at] > longest.ns()) longest = {done_ns_[at], call_ns(at)};
    }
    return longest;
  }

 private:
  int64_t call_ns(uint32_t launch) const { return trace_.launches[launch].call_ns; }

  Step step_between(uint32_t first, uint32_t next) const {
    const int64_t end_ns = next < trace_.launches.size()
                               ? call_ns(next)
                               : std::max(done_ns_[next], call_ns(next - 1) + 1);
    return {{done_ns_[first], done_ns_[next]}, {call_ns(first), end_ns}, first, next - first};
  }

  // Below 0 if it touches none.
  static int64_t overlap_ns(const std::vector<Interval>& intervals, Interval with) {
    int64_t sum_ns = -1;
    for (auto each = std::ranges::upper_bound(intervals, with.end_ns, {}, &Interval::start_ns);
         each != intervals.begin() && (--each)->end_ns >= with.start_ns;) {
      sum_ns = std::max<int64_t>(0, sum_ns) + std::min(each->end_ns, with.end_ns) -
               std::max(each->start_ns, with.start_ns);
    }
    return sum_ns;
  }

  const Trace& trace_;
  std::vector<int64_t> done_ns_;  // by launch: when all the work before it had ended
  std::vector<Interval> untraced_;
  std::vector<Interval> own_work_;
};

std::vector<int64_t> times_of(std::span<const Step> steps) {
  std::vector<int64_t> times_ns(steps.size());
  std::ranges::transform(steps, times_ns.begin(), [](const Step& step) { return step.gpu.ns(); });
  return times_ns;
}

// Tukey's fence, and at least `ratio` times the median.
double fence_ns(std::span<const Step> steps, double ratio, double spreads) {
  const std::vector<int64_t> times_ns = times_of(steps);
  const auto at = [&](double fraction) {
    return static_cast<double>(quantile_of(times_ns, fraction));
  };
  return std::max(ratio * at(0.5), at(0.75) + spreads * (at(0.75) - at(0.25)));
}

// The steady steps begin with three in a row that are like the later ones.
void drop_warm_up(std::vector<Step>& steps, const StepCutter& cutter) {
  const auto later = std::span(steps).subspan(steps.size() / 3);
  const double slowest_ns = fence_ns(later, 1.25, 1.5);
  std::vector<uint32_t> lengths(later.size());
  std::ranges::transform(later, lengths.begin(), &Step::launches);
  const uint32_t fewest = quantile_of(lengths, 0.1) / 2;
  const auto is_steady = [&](const Step& step) {
    return static_cast<double>(step.gpu.ns()) <= slowest_ns && step.launches >= fewest &&
           !cutter.has_first_launch(step);
  };
  auto first = std::ranges::find_if(steps, is_steady);
  const auto middle = steps.begin() + std::ssize(steps) / 2;
  for (auto next = first; next <= middle && steps.end() - next >= 3; ++next) {
    if (!std::all_of(next, next + 3, is_steady)) continue;
    first = next;
    break;
  }
  steps.erase(steps.begin(), std::min(first, middle));
  while (!steps.empty() && steps.back().launches < fewest) steps.pop_back();
}

// Marks the slow steps that recur, and takes out the others.
void sort_out_slow_steps(StepAnalysis& analysis, const StepCutter& cutter) {
  // The system holds any program up for so long.
  constexpr double kNoiseNs = 200'000;
  std::vector<Step>& steps = analysis.steps;
  const int64_t median_ns = quantile_of(times_of(steps), 0.5);
  const double slow_ns =
      std::max(fence_ns(steps, 1.5, 3), static_cast<double>(median_ns) + kNoiseNs);
  std::vector<int64_t> excess_ns;
  for (Step& step : steps) {
    step.is_slow = static_cast<double>(step.gpu.ns() - cutter.own_work_ns(step)) > slow_ns;
    if (step.is_slow) excess_ns.push_back(step.gpu.ns() - median_ns);
  }
  // A cause recurs if two more steps come near the slowest, or one more is just like it.
  std::ranges::sort(excess_ns);
  const auto recurs = [&](size_t last) {
    return (last >= 2 && 4 * excess_ns[last - 2] >= excess_ns[last]) ||
           (last >= 1 && 13 * excess_ns[last - 1] >= 10 * excess_ns[last]);
  };
  while (!excess_ns.empty() && !recurs(excess_ns.size() - 1)) excess_ns.pop_back();
  const int64_t longest_ns = median_ns + (excess_ns.empty() ? 0 : excess_ns.back());
  std::erase_if(steps, [&](const Step& step) {
    if (!(step.is_slow && step.gpu.ns() > longest_ns) && 4 * cutter.own_work_ns(step) <= median_ns)
      return false;
    ++analysis.one_time_steps;
    analysis.one_time_ns += step.gpu.ns();
    return true;
  });
}

// Requests look like steps. But a server waits for them in its framework, or at random.
bool is_serving(std::span<const Step> steps, const StepCutter& cutter, const ProcessRecord& record,
                const Trace& trace) {
  constexpr int64_t kShortestWaitNs = 500'000;
  std::vector<int64_t> pauses_ns;
  std::map<PythonActivity, size_t> samples;
  for (const Step& step : steps) {
    const Interval pause = cutter.longest_pause(step);
    pauses_ns.push_back(pause.ns());
    for (auto call = std::ranges::lower_bound(trace.calls, pause.start_ns, {}, &HostCall::start_ns);
         call != trace.calls.end() && call->start_ns < pause.end_ns; ++call) {
      if (call->kind == CallKind::sample) ++samples[activity_of(record, call->stack)];
    }
  }
  if (samples[PythonActivity::loading_data] > samples[PythonActivity::other]) return false;
  if (samples[PythonActivity::serving] > samples[PythonActivity::other] + kMinSteps) return true;
  const int64_t short_ns = quantile_of(pauses_ns, 0.25);
  const int64_t median_ns = quantile_of(pauses_ns, 0.5);
  return steps.size() >= 4 * kMinSteps && short_ns > kShortestWaitNs &&
         2 * median_ns > 3 * short_ns && quantile_of(pauses_ns, 0.75) > 3 * short_ns;
}

// A loop that is a small part of the program is not its step.
bool holds_the_work(std::span<const Step> steps, const Trace& trace) {
  const auto work_from = [&](size_t first, size_t end) {
    double ns = 0;
    for (size_t at = first; at < end; ++at) ns += static_cast<double>(trace.launches[at].gpu.ns());
    return ns;
  };
  const size_t end = steps.back().first_launch + steps.back().launches;
  const double own_ns = work_from(steps.front().first_launch, end);
  return 50 * own_ns >= work_from(0, steps.front().first_launch) &&
         2 * own_ns >= work_from(end, trace.launches.size());
}

bool find_steady_steps(StepAnalysis& analysis, const StepCutter& cutter,
                       const ProcessRecord& record, const Trace& trace) {
  const std::vector<Loop> loops = find_loops(trace, record);
  const Loop* loop = choose_step(loops, trace);
  if (loop == nullptr) return false;
  std::vector<Step>& steps = analysis.steps = cutter.steps_of(*loop);
  if (steps.size() < kMinSteps) return false;
  drop_warm_up(steps, cutter);
  if (steps.size() < 2 || !holds_the_work(steps, trace) || is_serving(steps, cutter, record, trace))
    return false;
  if (trace.has_start)
    analysis.warm_up_ns =
        std::max<int64_t>(0, steps.front().gpu.start_ns - trace.launches.front().call_ns);
  sort_out_slow_steps(analysis, cutter);
  if (steps.empty()) return false;
  analysis.range = loop->range;
  analysis.median_ns = quantile_of(times_of(steps), 0.5);
  analysis.p25_ns = quantile_of(times_of(steps), 0.25);
  analysis.p75_ns = quantile_of(times_of(steps), 0.75);
  analysis.p99_ns = quantile_of(times_of(steps), 0.99);
  return analysis.median_ns > 0;
}

}  // namespace

std::optional<StepAnalysis> analyze_steps(const ProcessRecord& record, const Trace& trace) {
  if (trace.launches.empty()) return std::nullopt;
  const StepCutter cutter(trace);
  StepAnalysis analysis{.repeats = true};
  if (!find_steady_steps(analysis, cutter, record, trace))
    analysis = {.steps = cutter.busy_periods()};
  add_up_steps(analysis, record, trace);
  return analysis;
}

PythonActivity activity_of(const ProcessRecord& record, uint32_t stack_id) {
  const CallStack* stack = find_by_id(record.stacks, stack_id);
  if (stack == nullptr) return PythonActivity::other;
  // A server's own handler lies within its framework, but a dataset's code is still the loader's.
  bool is_within_own_code = false;
  for (const uint32_t id : stack->python) {
    const PythonFrame* frame = find_by_id(record.python_frames, id);
    if (frame == nullptr) continue;
    const PythonActivity activity = activity_of_frame(frame->file, frame->function);
    if (activity == PythonActivity::loading_data ||
        (activity != PythonActivity::other && !is_within_own_code))
      return activity;
    is_within_own_code =
        is_within_own_code || owner_of_python_file(frame->file) == PythonOwner::user;
  }
  return PythonActivity::other;
}

double StepTotals::latency_ns() const {
  double sum_ns = idle_between_launches_ns + readbacks.ns;
  for (const auto& [call, time] : blocking) sum_ns += call.only_waits() ? time.idle_ns : 0;
  return sum_ns;
}

double StepAnalysis::without_own_cost_ns() const {
  constexpr double kLeastShare = 0.2;
  return std::max(kLeastShare * total_ns(), total_ns() - std::min(own_cost_ns, usual.latency_ns()));
}

RowTime StepAnalysis::time_of(uint32_t row) const {
  RowTime sum;
  for (const StepTotals* totals : {&usual, &slow}) {
    if (const RowTime* time = find_by_id(totals->rows, row)) sum.merge(*time);
  }
  return sum;
}

const Step* StepAnalysis::step_of_call(int64_t call_ns) const {
  const auto step = std::ranges::upper_bound(steps, call_ns, {},
                                             [](const Step& each) { return each.calls.end_ns; });
  return step != steps.end() && step->calls.start_ns <= call_ns ? &*step : nullptr;
}

}  // namespace gtime
