#include "analysis/load/view.hpp"

#include <algorithm>
#include <unordered_map>

#include "names/kernel_kinds.hpp"

namespace gtime {
namespace {

// Among the processes with much to compute, it is the one that waits least for the others.
std::optional<size_t> choose_main_process(const Run& run) {
  struct Load {
    double compute_ns = 0;
    double collective_ns = 0;
  };
  std::vector<Load> loads;
  std::unordered_map<const char*, bool> collectives;  // processes share their names
  for (const Process& process : run.processes) {
    Load& load = loads.emplace_back();
    for (const auto& [id, totals] : process.record.totals) {
      const auto [kind, name] = kernel_of_row(process.record, id);
      const auto [known, is_new] = collectives.try_emplace(name.data());
      if (is_new) known->second = is_collective(name);
      // A launch that has no time counts too.
      const auto launches = static_cast<double>(totals.launches_in_window());
      (known->second ? load.collective_ns : load.compute_ns) +=
          launches * (1 + (totals.times.weight > 0 ? totals.times.mean_ns() : 0));
    }
  }
  if (loads.empty()) return std::nullopt;
  const double most_ns = std::ranges::max(loads, {}, &Load::compute_ns).compute_ns;
  return std::ranges::min_element(loads, {},
                                  [&](const Load& load) {
                                    return std::tuple(2 * load.compute_ns < most_ns,
                                                      load.collective_ns, -load.compute_ns);
                                  }) -
         loads.begin();
}

// The stored totals are of the whole run, so those of a part come from the calls themselves.
void cut_call_totals(const Run& run, Process& process, const TraceFiles& files) {
  CallTotals totals;
  int64_t earliest_ns = INT64_MAX;
  for (const std::filesystem::path& segment : files.calls) {
    read_calls(segment, [&](const HostCall& call) {
      earliest_ns = std::min(earliest_ns, call.start_ns);
      if (run.shows_call(process, call.kind == CallKind::range ? call.end_ns() : call.start_ns))
        totals.add(call);
    });
  }
  const bool reaches_back = run.is_steady || !run.shows_call(process, earliest_ns) ||
                            earliest_ns <= process.info.started_monotonic_ns;
  process.record.call_totals = reaches_back ? std::move(totals) : CallTotals();
}

}  // namespace

void attribute_launches(Run& run, const std::set<Dimension>& by, size_t segments) {
  if (!has_origins(by)) return;
  const SegmentsByProcess all = run.segments(kCallsSuffix);
  const bool with_causes = by.contains(Dimension::range) || by.contains(Dimension::module);
  for (Process& process : run.processes) {
    if (!needs_stacks(by) && !has_backward_pass(process.record)) continue;
    std::vector<std::filesystem::path> calls = trace_files_of(process, all, {}).calls;
    calls.erase(calls.begin(), calls.end() - std::min(segments, calls.size()));
    process.attributions = attribute_launches(
        process.record, calls, [&](int64_t ns) { return run.shows_call(process, ns); },
        with_causes);
  }
}

Run load_for_view(const std::vector<std::filesystem::path>& folders, const View& view,
                  QuantileSource quantiles) {
  Run run = load_run(folders, {.raw = view.raw, .last_ns = view.last_ns});
  if (view.last_ns) run.last = last_period_of(run, *view.last_ns);
  const bool is_cut_to_last = run.last && run.last->from_ns > run.info.started_unix_ns;
  if (quantiles == QuantileSource::unknown) {
    if (is_cut_to_last) keep_last(run, quantiles);
    return run;
  }

  const auto files_of = [calls = run.segments(kCallsSuffix),
                         timeline = run.segments()](const Process& process) {
    return trace_files_of(process, calls, timeline);
  };
  const auto find_steps = [&](Process& process) {
    const TraceLimit limit{.from_ns = is_cut_to_last ? monotonic_ns_of(process, run.last->from_ns)
                                                     : INT64_MIN};
    process.steps =
        analyze_steps(process.record, load_trace(process.record, files_of(process), limit));
    return process.steps.has_value();
  };
  if (const auto index = choose_main_process(run); index && find_steps(run.processes[*index]))
    run.main_index = index;
  run.is_steady = view.steady && run.main_index && run.main_process()->steps->repeats;
  if (view.steady && !run.is_steady)
    run.warnings.emplace_back("--steady found no repeating step, so it leaves nothing out");
  if (is_cut_to_last && !run.is_steady) keep_last(run, quantiles);
  if (is_cut_to_last || run.is_steady) {
    for (Process& process : run.processes) {
      const TraceFiles files = files_of(process);
      if (run.is_steady) {
        if (!process.steps && find_steps(process) && !process.steps->repeats) process.steps.reset();
        keep_steady_steps(process, files.timeline);
      }
      cut_call_totals(run, process, files);
    }
  }
  attribute_launches(run, view.by);
  run.has_sampled_origins =
      needs_stacks(view.by) && std::ranges::any_of(run.processes, [](const Process& process) {
        return !process.attributions.empty() && !process.info.settings.contains("stacks");
      });
  return run;
}

}  // namespace gtime
