// Finds what the host did while the GPU was idle within the steps.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "analysis/steps/loops.hpp"
#include "analysis/steps/steps.hpp"

namespace gtime {
namespace {

// From the end of a call to the start of its work, at most.
constexpr int64_t kTripNs = 10'000;
// Between two pieces of queued work, a longer gap is not the GPU's own.
constexpr int64_t kLongGapNs = 200'000;
constexpr size_t kMaxLaunchesOfRoundTrip = 4;

double overlap_of(Interval one, Interval other) {
  return static_cast<double>(std::max<int64_t>(
      0, std::min(one.end_ns, other.end_ns) - std::max(one.start_ns, other.start_ns)));
}

// Any more within a wait is work that the trace lacks or does not place well.
double most_idle_ns(const StepTotals::Blocking& call) {
  if (!call.only_waits()) return INFINITY;
  return is_synchronize(call.kind) ? 20'000 : 250'000;
}

// What the launching threads were doing, where that was not launching.
struct HostSpan {
  enum class Kind { blocking, pause, own_work };

  Interval time;
  Kind kind = Kind::pause;
  StepTotals::Blocking blocking;
};

class IdleAdder {
 public:
  IdleAdder(StepAnalysis& analysis, const Trace& trace) : analysis_(analysis), trace_(trace) {
    for (const Step& step : analysis.steps) {
      for (const TracedLaunch& launch :
           std::span(trace.launches).subspan(step.first_launch, step.launches))
        ++threads_[launch.thread];
    }
    busiest_thread_ =
        std::ranges::max_element(threads_, {}, [](const auto& each) { return each.second; })->first;
  }

  void add(std::span<const TracedLaunch* const> by_start) {
    find_host_spans();
    int64_t busy_until_ns = by_start.front()->gpu.start_ns;
    for (const TracedLaunch* launch : by_start) {
      if (trace_.facts(*launch).work == WorkClass::on_host) continue;
      // The idle time before a kernel's first launch went into loading or compiling it.
      if (launch->gpu.start_ns > busy_until_ns && (analysis_.repeats || !launch->is_first)) {
        analysis_.for_each_step({busy_until_ns, launch->gpu.start_ns},
                                [&](const Step& step, Interval gap) {
                                  add_gap(analysis_.totals_of(step), gap, *launch);
                                });
      }
      busy_until_ns = std::max(busy_until_ns, launch->gpu.end_ns);
    }
    for (const auto& [key, pauses] : pauses_) share_out(pauses, key.second, *key.first);
  }

 private:
  // The pauses that launches of one row ended.
  struct Pauses {
    std::vector<int64_t> lengths_ns;
    double idle_ns = 0;
    std::map<uint16_t, double> sampled_ns;
    std::map<uint16_t, double> by_launch_ns;
  };

  // In order, and without overlap: of two threads' calls, the earlier counts.
  void find_host_spans() {
    // A shorter pause is part of launching.
    const int64_t shortest_pause_ns =
        analysis_.repeats ? std::clamp<int64_t>(analysis_.median_ns / 10, 100'000, 1'000'000)
                          : 1'000'000;
    int64_t active_until_ns = trace_.launches.front().call_ns;
    const auto note_active = [&](Interval time) {
      if (time.start_ns - active_until_ns > shortest_pause_ns)
        spans_.push_back({{active_until_ns, time.start_ns}});
      active_until_ns = std::max(active_until_ns, time.end_ns);
    };
    auto launch = trace_.launches.begin();
    const auto pass_launches = [&](int64_t until_ns) {
      size_t count = 0;
      for (; launch != trace_.launches.end() && launch->call_ns <= until_ns; ++launch, ++count)
        note_active({launch->call_ns, launch->call_ns + launch->call_length_ns});
      return count;
    };
    for (const HostCall& call : trace_.calls) {
      if (!(is_blocking(call.kind) || call.kind == CallKind::own_work) ||
          !threads_.contains(call.thread))
        continue;
      const size_t launches = pass_launches(call.start_ns);
      note_active({call.start_ns, call.end_ns()});
      const HostSpan previous = spans_.empty() ? HostSpan() : spans_.back();
      HostSpan span{{std::max(call.start_ns, previous.time.end_ns), call.end_ns()},
                    HostSpan::Kind::own_work};
      if (span.time.ns() <= 0) continue;
      if (is_blocking(call.kind)) {
        const RowFacts* copy =
            call.kind == CallKind::blocking_copy ? &trace_.rows[call.id] : nullptr;
        span.kind = HostSpan::Kind::blocking;
        span.blocking = {call.kind, call.stack,
                         copy != nullptr && is_large_pageable_copy(*copy->row, *copy->kernel)};
        const bool is_round_trip =
            previous.kind == HostSpan::Kind::blocking && launches <= kMaxLaunchesOfRoundTrip;
        add_blocking(span, is_round_trip ? span.time.start_ns - previous.time.end_ns : 0);
      }
      spans_.push_back(span);
    }
    pass_launches(INT64_MAX);
  }

  void add_blocking(const HostSpan& span, int64_t between_ns) {
    analysis_.for_each_step(span.time, [&](const Step& step, Interval part) {
      BlockingTime& time = analysis_.totals_of(step).blocking[span.blocking];
      time.ns += static_cast<double>(part.ns());
      if (part.start_ns != span.time.start_ns) return;
      ++time.calls;
      time.between_ns += static_cast<double>(between_ns);
    });
  }

  void add_gap(StepTotals& totals, Interval gap, const TracedLaunch& ending) {
    const int64_t queued_ns =
        std::clamp(ending.call_ns + ending.call_length_ns + kTripNs, gap.start_ns, gap.end_ns);
    if (gap.end_ns - queued_ns > kLongGapNs)
      totals.idle_with_work_queued_ns += static_cast<double>(gap.end_ns - queued_ns);
    gap.end_ns = queued_ns;
    if (gap.ns() == 0) return;
    auto left_ns = static_cast<double>(gap.ns());
    for (; next_span_ < spans_.size() && spans_[next_span_].time.end_ns <= gap.start_ns;
         ++next_span_) {
      if (spans_[next_span_].kind == HostSpan::Kind::blocking)
        last_blocking_ = spans_[next_span_].blocking;
    }
    for (size_t at = next_span_; at < spans_.size() && spans_[at].time.start_ns < gap.end_ns;
         ++at) {
      const HostSpan& span = spans_[at];
      const double ns = overlap_of(span.time, gap);
      left_ns -= ns;
      if (span.kind == HostSpan::Kind::pause) {
        add_pause(
            pauses_[{&totals, ending.row}],
            {std::max(gap.start_ns, span.time.start_ns), std::min(gap.end_ns, span.time.end_ns)},
            ending);
      } else if (span.kind == HostSpan::Kind::blocking) {
        last_blocking_ = span.blocking;
        totals.blocking[span.blocking].idle_ns += std::min(ns, most_idle_ns(span.blocking));
      }
    }
    totals.idle_between_launches_ns += left_ns;
    if (last_blocking_) totals.blocking[*last_blocking_].idle_after_ns += left_ns;
  }

  // The GPU does not wait for a thread that launches a kernel only now and then, as a monitor does.
  int32_t thread_awaited_by(const TracedLaunch& ending) const {
    const auto own = threads_.find(ending.thread);
    const bool is_rare = own != threads_.end() && 20 * own->second < threads_.at(busiest_thread_) &&
                         trace_.facts(ending).work == WorkClass::kernel;
    return is_rare ? busiest_thread_ : ending.thread;
  }

  void add_pause(Pauses& pauses, Interval idle, const TracedLaunch& ending) const {
    pauses.lengths_ns.push_back(idle.ns());
    pauses.idle_ns += static_cast<double>(idle.ns());
    std::vector<const HostCall*> samples;
    for (const HostCall& call : trace_.calls_in(idle.start_ns, idle.end_ns + 1)) {
      if (call.kind == CallKind::sample) samples.push_back(&call);
      if (is_launch(call.kind) && call.id == ending.row && call.stack != 0)
        pauses.by_launch_ns[call.stack] += static_cast<double>(idle.ns());
    }
    const int32_t thread = thread_awaited_by(ending);
    const auto is_of_other = [&](const HostCall* sample) { return sample->thread != thread; };
    if (!std::ranges::all_of(samples, is_of_other)) std::erase_if(samples, is_of_other);
    // Each stands for the time that is nearer to it than to another.
    int64_t from_ns = idle.start_ns;
    for (size_t at = 0; at < samples.size(); ++at) {
      const int64_t to_ns = at + 1 < samples.size()
                                ? std::midpoint(samples[at]->start_ns, samples[at + 1]->start_ns)
                                : idle.end_ns;
      pauses.sampled_ns[samples[at]->stack] +=
          static_cast<double>(to_ns - std::exchange(from_ns, to_ns));
    }
  }

  void share_out(const Pauses& pauses, uint32_t row, StepTotals& totals) const {
    // Without steps, only many pauses of one length are neither one-time work nor waits for
    // requests.
    constexpr size_t kFewestThatRecur = 10;
    if (!analysis_.repeats &&
        (pauses.lengths_ns.size() < kFewestThatRecur ||
         2 * quantile_of(pauses.lengths_ns, 0.75) > 3 * quantile_of(pauses.lengths_ns, 0.25)))
      return;
    const bool is_sampled = !pauses.sampled_ns.empty();
    std::map<uint16_t, double> weights = is_sampled ? pauses.sampled_ns : pauses.by_launch_ns;
    if (const auto* stacks = find_by_id(analysis_.launch_stacks, row);
        weights.empty() && stacks != nullptr)
      weights.insert(stacks->begin(), stacks->end());
    if (weights.empty()) weights[0] = 1;
    double sum = 0;
    for (const auto& [stack, weight] : weights) sum += weight;
    for (const auto& [stack, weight] : weights)
      totals.idle_in_pauses_ns[{stack, is_sampled ? 0 : row}] +=
          pauses.idle_ns * weight / std::max(1.0, sum);
  }

  StepAnalysis& analysis_;
  const Trace& trace_;
  std::map<int32_t, size_t> threads_;  // their launches in the steps
  int32_t busiest_thread_ = 0;
  std::vector<HostSpan> spans_;
  size_t next_span_ = 0;
  std::optional<StepTotals::Blocking> last_blocking_;
  std::map<std::pair<StepTotals*, uint32_t>, Pauses> pauses_;
};

}  // namespace

void add_idle_time(StepAnalysis& analysis, const Trace& trace,
                   std::span<const TracedLaunch* const> by_start) {
  IdleAdder(analysis, trace).add(by_start);
}

}  // namespace gtime
