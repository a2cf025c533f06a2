// Adds up the steps: their rows, their split, and what the host did while the GPU was idle.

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

class StepAdder {
 public:
  StepAdder(StepAnalysis& analysis, const ProcessRecord& record, const Trace& trace)
      : analysis_(analysis), record_(record), trace_(trace) {
    for (const TracedLaunch& launch : trace.launches) {
      if (!is_persistent(launch)) by_start_.push_back(&launch);
    }
    std::ranges::stable_sort(by_start_, {},
                             [](const auto* launch) { return launch->gpu.start_ns; });
  }

  void add_launches() {
    size_t estimated = 0;
    size_t guessed = 0;
    for (const Step& step : analysis_.steps) {
      StepTotals& totals = totals_of(step);
      ++totals.steps;
      totals.ns += static_cast<double>(step.gpu.ns());
      totals.launches += step.launches;
      for (const TracedLaunch& launch :
           std::span(trace_.launches).subspan(step.first_launch, step.launches)) {
        totals.rows[launch.row].merge({1, static_cast<double>(launch.gpu.ns())});
        estimated += launch.placed != TracedLaunch::Placed::timed ? 1 : 0;
        guessed += launch.placed == TracedLaunch::Placed::guessed ? 1 : 0;
        ++threads_[launch.thread];
      }
    }
    const auto launches = static_cast<double>(analysis_.usual.launches + analysis_.slow.launches);
    busiest_thread_ =
        std::ranges::max_element(threads_, {}, [](const auto& each) { return each.second; })->first;
    analysis_.estimated_share = static_cast<double>(estimated) / launches;
    // Only a timed launch or a wait shows how long the kernels took that a filter left out.
    const auto waits = std::ranges::count_if(
        trace_.calls, [](const HostCall& call) { return is_synchronize(call.kind); });
    is_well_placed_ =
        100 * guessed <= static_cast<size_t>(launches) ||
        2 * (static_cast<size_t>(launches) - estimated + waits) >= analysis_.steps.size();

    analysis_.own_cost_ns = own_cost_ns(launches);
    for (StepTotals* totals : {&analysis_.usual, &analysis_.slow}) {
      add_readbacks(*totals);
      add_rows_within_graphs(*totals);
    }
  }

  void add_stacks() {
    decltype(analysis_.launch_stacks) outside;
    for (const HostCall& call : trace_.calls) {
      if (!is_launch(call.kind) || call.stack == 0) continue;
      ++(analysis_.step_of_call(call.start_ns) != nullptr ? analysis_.launch_stacks
                                                          : outside)[call.id][call.stack];
    }
    analysis_.launch_stacks.merge(outside);
    for (const auto& [id, row] : record_.rows) {
      if (row.stack != 0) analysis_.launch_stacks[id] = {{static_cast<uint16_t>(row.stack), 1}};
    }
  }

  void add_split() {
    if (!is_well_placed_) return;
    const double kernels_ns = busy_ns(WorkClass::kernel);
    const double with_collectives_ns = busy_ns(WorkClass::collective);
    const double all_ns = busy_ns(WorkClass::copy);
    // A graph is placed as a whole.
    double in_graphs_ns = 0;
    for (uint32_t id = 0; id < trace_.rows.size(); ++id) {
      const RowFacts& facts = trace_.rows[id];
      if (facts.kernel == nullptr && facts.work == WorkClass::collective)
        in_graphs_ns += analysis_.time_of(id).ns;
    }
    in_graphs_ns = std::min(in_graphs_ns, kernels_ns);
    analysis_.split = {kernels_ns - in_graphs_ns, with_collectives_ns - kernels_ns + in_graphs_ns,
                       all_ns - with_collectives_ns, analysis_.total_ns() - all_ns};
  }

  void add_idle_time() {
    if (!is_well_placed_) return;
    find_host_spans();
    int64_t busy_until_ns = by_start_.front()->gpu.start_ns;
    for (const TracedLaunch* launch : by_start_) {
      if (trace_.facts(*launch).work == WorkClass::on_host) continue;
      // The idle time before a kernel's first launch went into loading or compiling it.
      if (launch->gpu.start_ns > busy_until_ns && (analysis_.repeats || !launch->is_first)) {
        for_each_step({busy_until_ns, launch->gpu.start_ns}, [&](const Step& step, Interval gap) {
          add_gap(totals_of(step), gap, *launch);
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

  // It runs beside most of the steps, and would hide all their idle time.
  bool is_persistent(const TracedLaunch& launch) const {
    const std::vector<Step>& steps = analysis_.steps;
    return analysis_.repeats && launch.call_ns < steps.front().calls.start_ns &&
           launch.gpu.ns() > 10 * analysis_.p99_ns &&
           launch.gpu.end_ns > steps[steps.size() / 2].gpu.end_ns;
  }

  StepTotals& totals_of(const Step& step) {
    return step.is_slow ? analysis_.slow : analysis_.usual;
  }

  double own_cost_ns(double launches) const {
    std::optional<double> traced_ns;
    for (const HostCall& call : trace_.calls) {
      if (call.kind != CallKind::overhead) continue;
      const bool is_in_step = analysis_.step_of_call(call.start_ns) != nullptr;
      traced_ns = traced_ns.value_or(0) + (is_in_step ? static_cast<double>(call.duration_ns) : 0);
    }
    if (traced_ns && analysis_.repeats) return *traced_ns;
    double all = 0;
    for (const auto& [id, totals] : record_.totals) {
      if (id < trace_.rows.size() && trace_.rows[id].kernel != nullptr)
        all += static_cast<double>(totals.launches_in_window());
    }
    return static_cast<double>(record_.status.overhead.cost_ns) * launches /
           std::max(launches, all);
  }

  // Visits the part of `time` within each step.
  template <class Visit>
  void for_each_step(Interval time, const Visit& visit) const {
    for (auto step = std::ranges::upper_bound(analysis_.steps, time.start_ns, {},
                                              [](const Step& each) { return each.gpu.end_ns; });
         step != analysis_.steps.end() && step->gpu.start_ns < time.end_ns; ++step) {
      visit(*step, Interval{std::max(time.start_ns, step->gpu.start_ns),
                            std::min(time.end_ns, step->gpu.end_ns)});
    }
  }

  double busy_ns(WorkClass last) const {
    int64_t sum_ns = 0;
    int64_t until_ns = 0;
    for (const TracedLaunch* launch : by_start_) {
      if (trace_.facts(*launch).work > last || launch->gpu.end_ns <= until_ns) continue;
      for_each_step({std::max(until_ns, launch->gpu.start_ns), launch->gpu.end_ns},
                    [&](const Step& /*step*/, Interval part) { sum_ns += part.ns(); });
      until_ns = launch->gpu.end_ns;
    }
    return static_cast<double>(sum_ns);
  }

  void add_readbacks(StepTotals& totals) const {
    constexpr double kLongestNs = 30'000;
    for (const auto& [id, time] : totals.rows) {
      if (trace_.rows[id].kernel->direction == "device_to_host" &&
          time.ns < kLongestNs * time.launches)
        totals.readbacks.merge(time);
    }
  }

  void add_rows_within_graphs(StepTotals& totals) const {
    std::map<uint32_t, std::pair<double, double>> replays;  // by graph: in the steps, and all
    for (const auto& [id, all] : record_.totals) {
      const Kernel* graph = id < trace_.rows.size() ? trace_.rows[id].kernel : nullptr;
      if (graph == nullptr || graph->kind != WorkKind::graph) continue;
      if (const RowTime* time = find_by_id(totals.rows, id))
        replays[graph->id].first += time->launches;
      replays[graph->id].second += static_cast<double>(all.launches_in_window());
    }
    for (const auto& [id, all] : record_.totals) {
      const Row* row = id < trace_.rows.size() ? trace_.rows[id].row : nullptr;
      const auto* counts = row != nullptr ? find_by_id(replays, row->graph) : nullptr;
      if (counts == nullptr || counts->first == 0) continue;
      const double launches = static_cast<double>(all.launches_in_window()) * counts->first /
                              std::max(counts->first, counts->second);
      totals.rows[id] = {launches, launches * trace_.rows[id].mean_ns.value_or(0)};
    }
  }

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
    for_each_step(span.time, [&](const Step& step, Interval part) {
      BlockingTime& time = totals_of(step).blocking[span.blocking];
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
  const ProcessRecord& record_;
  const Trace& trace_;
  std::vector<const TracedLaunch*> by_start_;
  std::map<int32_t, size_t> threads_;  // their launches in the steps
  int32_t busiest_thread_ = 0;
  bool is_well_placed_ = false;
  std::vector<HostSpan> spans_;
  size_t next_span_ = 0;
  std::optional<StepTotals::Blocking> last_blocking_;
  std::map<std::pair<StepTotals*, uint32_t>, Pauses> pauses_;
};

}  // namespace

bool is_large_pageable_copy(const Row& row, const Kernel& kernel) {
  constexpr uint64_t kMinBytes = 64 << 10;
  return (kernel.source == "pageable" || kernel.destination == "pageable") &&
         kernel.uses_device() && row.shape != Shape() &&
         TransferShape(row.shape).min_bytes >= kMinBytes;
}

void add_up_steps(StepAnalysis& analysis, const ProcessRecord& record, const Trace& trace) {
  StepAdder adder(analysis, record, trace);
  adder.add_launches();
  adder.add_stacks();
  adder.add_split();
  adder.add_idle_time();
  add_exposed_collectives(analysis, trace);
}

}  // namespace gtime
