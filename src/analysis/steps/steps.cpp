// Cuts a trace into steps, and tells the steady ones from warm-up and one-time work.

#include "analysis/steps/steps.hpp"

#include <algorithm>

#include "analysis/steps/loops.hpp"
#include "names/kernel_kinds.hpp"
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
  // The stack of the middle sample in that pause; 0 without one, or if the step loads code.
  uint16_t stack_of_pause(const Step& step) const {
    const std::vector<uint16_t> stacks = samples_in(longest_pause(step));
    return stacks.empty() || has_first_launch(step) ? 0 : stacks[stacks.size() / 2];
  }
  std::vector<uint16_t> samples_in(Interval time) const {
    std::vector<uint16_t> stacks;
    for (const HostCall& call : trace_.calls_in(time.start_ns, time.end_ns)) {
      if (call.kind == CallKind::sample) stacks.push_back(call.stack);
    }
    return stacks;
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
  struct Stall {
    int64_t ns = 0;
    uint16_t stack = 0;
  };
  std::vector<Stall> stalls;
  for (Step& step : steps) {
    step.is_slow = static_cast<double>(step.gpu.ns() - cutter.own_work_ns(step)) > slow_ns;
    if (!step.is_slow) continue;
    const int64_t ns = step.gpu.ns() - median_ns;
    const bool is_pause = 2 * cutter.longest_pause(step).ns() > ns;
    stalls.push_back({ns, is_pause ? cutter.stack_of_pause(step) : uint16_t{0}});
  }
  // A cause recurs if two more steps come near the slowest, or one more is just like it.
  std::ranges::sort(stalls, {}, &Stall::ns);
  const auto recurs = [&](size_t last) {
    const Stall& slowest = stalls[last];
    const auto is_like = [&](const Stall& other) {
      return 13 * other.ns >= 10 * slowest.ns ||
             (other.stack != 0 && other.stack == slowest.stack && 5 * other.ns >= slowest.ns);
    };
    return (last >= 2 && 4 * stalls[last - 2].ns >= slowest.ns) ||
           std::ranges::any_of(std::span(stalls).first(last), is_like);
  };
  while (!stalls.empty() && !recurs(stalls.size() - 1)) stalls.pop_back();
  const int64_t longest_ns = median_ns + (stalls.empty() ? 0 : stalls.back().ns);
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
  const Step& middle = steps[steps.size() / 2];
  for (const TracedLaunch& launch :
       std::span(trace.launches).subspan(middle.first_launch, middle.launches)) {
    if (is_of_training(trace.facts(launch).kernel->mangled.text())) return false;
  }
  std::vector<int64_t> pauses_ns;
  std::map<PythonActivity, size_t> samples;
  for (const Step& step : steps) {
    const Interval pause = cutter.longest_pause(step);
    pauses_ns.push_back(pause.ns());
    for (const uint16_t stack : cutter.samples_in(pause)) ++samples[activity_of(record, stack)];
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

bool find_steady_steps(StepAnalysis& analysis, const std::vector<Loop>& loops,
                       const StepCutter& cutter, const ProcessRecord& record, const Trace& trace) {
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
  analysis.later_ns =
      std::max<int64_t>(0, trace.launches.back().gpu.end_ns - steps.back().gpu.end_ns);
  analysis.median_ns = quantile_of(times_of(steps), 0.5);
  analysis.p25_ns = quantile_of(times_of(steps), 0.25);
  analysis.p75_ns = quantile_of(times_of(steps), 0.75);
  analysis.p99_ns = quantile_of(times_of(steps), 0.99);
  return analysis.median_ns > 0;
}

// The loop with most GPU work is not where the time goes if a later one leaves the GPU idle.
void prefer_longer_phase(StepAnalysis& analysis, std::vector<Loop> loops, const StepCutter& cutter,
                         const ProcessRecord& record, const Trace& trace) {
  const auto time_of = [](const StepAnalysis& each) {
    return each.median_ns * std::ssize(each.steps);
  };
  if (!analysis.range.empty() || analysis.later_ns < 2 * time_of(analysis)) return;
  std::erase_if(loops, [&](const Loop& loop) {
    return loop.starts[loop.starts.size() / 4] <= analysis.steps.back().first_launch;
  });
  StepAnalysis later{.repeats = true};
  if (find_steady_steps(later, loops, cutter, record, trace) &&
      time_of(later) >= 2 * time_of(analysis))
    analysis = std::move(later);
}

}  // namespace

std::optional<StepAnalysis> analyze_steps(const ProcessRecord& record, const Trace& trace) {
  if (trace.launches.empty()) return std::nullopt;
  const StepCutter cutter(trace);
  StepAnalysis analysis{.repeats = true};
  std::vector<Loop> loops = find_loops(trace, record);
  if (find_steady_steps(analysis, loops, cutter, record, trace)) {
    prefer_longer_phase(analysis, std::move(loops), cutter, record, trace);
  } else {
    analysis = {.steps = cutter.busy_periods()};
  }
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
