// Adds up the steps: their rows, their stacks and their split.

#include <algorithm>
#include <utility>

#include "analysis/steps/steps.hpp"

namespace gtime {
namespace {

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
      StepTotals& totals = analysis_.totals_of(step);
      ++totals.steps;
      totals.ns += static_cast<double>(step.gpu.ns());
      totals.launches += step.launches;
      for (const TracedLaunch& launch :
           std::span(trace_.launches).subspan(step.first_launch, step.launches)) {
        totals.rows[launch.row].merge({1, static_cast<double>(launch.gpu.ns())});
        estimated += launch.placed != TracedLaunch::Placed::timed ? 1 : 0;
        guessed += launch.placed == TracedLaunch::Placed::guessed ? 1 : 0;
      }
    }
    const auto launches = static_cast<double>(analysis_.usual.launches + analysis_.slow.launches);
    analysis_.estimated_share = static_cast<double>(estimated) / launches;
    // Only a timed launch or a wait for its stream shows how long the kernels without a time took.
    const auto waits = std::ranges::count_if(trace_.calls, [](const HostCall& call) {
      return is_synchronize(call.kind) && call.kind != CallKind::event_synchronize;
    });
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
    add_idle_time(analysis_, trace_, by_start_);
  }

 private:
  // It runs beside most of the steps, and would hide all their idle time.
  bool is_persistent(const TracedLaunch& launch) const {
    const std::vector<Step>& steps = analysis_.steps;
    return analysis_.repeats && launch.call_ns < steps.front().calls.start_ns &&
           launch.gpu.ns() > 10 * analysis_.p99_ns &&
           launch.gpu.end_ns > steps[steps.size() / 2].gpu.end_ns;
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

  double busy_ns(WorkClass last) const {
    int64_t sum_ns = 0;
    int64_t until_ns = 0;
    for (const TracedLaunch* launch : by_start_) {
      if (trace_.facts(*launch).work > last || launch->gpu.end_ns <= until_ns) continue;
      analysis_.for_each_step({std::max(until_ns, launch->gpu.start_ns), launch->gpu.end_ns},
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

  StepAnalysis& analysis_;
  const ProcessRecord& record_;
  const Trace& trace_;
  std::vector<const TracedLaunch*> by_start_;
  bool is_well_placed_ = false;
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
  add_exposed_collectives(analysis, trace);
}

}  // namespace gtime
