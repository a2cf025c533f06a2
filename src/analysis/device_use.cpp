#include "analysis/device_use.hpp"

#include <algorithm>
#include <set>

#include "names/demangle.hpp"

namespace gtime {
namespace {

// Of the span. Work that was lost may lie in a gap, so it must be too short to matter there.
constexpr double kTrifle = 0.01;

// All that a process gave a device within the window. A graph's replay counts as one piece.
struct Workload {
  TimeTotal total;
  double timed_ns = 0;
  ReasonCounts untimed;
  std::set<const Stream*> streams;

  void add(const Part& part, const Basis& basis) {
    if (part.untimed[Reason::outside_window] == part.totals->launches) return;
    basis.add_to(total, part);
    timed_ns += part.times->timed_ns();
    untimed.merge(part.untimed);
    streams.insert(part.stream);
  }
  bool has_total() const {
    return untimed.excluded() == untimed[Reason::outside_window] && !total.is_lower_bound();
  }
  bool has_one_stream() const { return streams.size() == 1 && !streams.contains(nullptr); }
};

std::vector<IdleGap> gaps_of(const Run& run, const Process& process, const Activity& activity) {
  const ProcessFacts& facts = process.facts;
  const int64_t run_start_ns =
      facts.started_monotonic_ns -
      (run.facts.started_unix_ns > 0 ? facts.started_unix_ns - run.facts.started_unix_ns : 0);
  std::vector<IdleGap> gaps;
  for (const Gap& gap : activity.longest_gaps) {
    const Row* row = find_by_id(process.record.rows, gap.ended_by);
    const Kernel* kernel =
        row != nullptr ? find_by_id(process.record.kernels, row->kernel) : nullptr;
    gaps.push_back({gap.ns, std::max<int64_t>(0, gap.start_ns - run_start_ns),
                    kernel != nullptr ? demangle(kernel->mangled) : "[name lost to damage]"});
  }
  return gaps;
}

void add_figures(DeviceUse& use, const Run& run, const Activity& activity, const Workload& work) {
  const Process& process = *use.process;
  const ProcessStatus& status = process.record.status;
  use.busy_at_least_ns = static_cast<double>(activity.busy_ns);
  if (!work.has_total()) return;
  const double total_ns = std::max(use.busy_at_least_ns, work.total.value().total_ns);
  const double untimed_ns = work.total.value().total_ns - work.timed_ns;
  const auto span_ns = static_cast<double>(activity.last_ns - activity.first_ns);
  use.busy_at_most_ns = total_ns;
  use.estimated = work.total.is_estimated();
  if (work.untimed.sampled_out() > 0 || untimed_ns > kTrifle * span_ns ||
      status.timeline_dropped > 0) {
    if (work.has_one_stream()) use.busy_ns = total_ns;
    return;
  }
  use.busy_ns = std::min(span_ns, use.busy_at_least_ns + untimed_ns);
  // Between two windows, the GPU need not have been idle.
  if (status.profiler_starts > 1 && process.facts.settings.contains("profiler_api")) return;
  use.span_ns = span_ns;
  use.longest_gaps = gaps_of(run, process, activity);
}

}  // namespace

std::vector<DeviceUse> device_uses(const Run& run, const std::vector<Part>& parts,
                                   const Basis& basis) {
  std::map<const Device*, Workload> workloads;
  for (const Part& part : parts) {
    if (!part.is_within_graph()) workloads[part.device].add(part, basis);
  }
  std::vector<DeviceUse> uses;
  for (const Process& process : run.processes) {
    for (const auto& [id, activity] : process.record.status.activities) {
      const Device* device = find_by_id(process.record.devices, id);
      if (device == nullptr) continue;
      uses.push_back({&process, {process.facts.identity.host, device}});
      add_figures(uses.back(), run, activity, workloads[device]);
    }
  }
  std::ranges::stable_sort(uses, {}, [](const DeviceUse& use) {
    return std::tie(use.gpu.host, use.gpu.device->ordinal);
  });
  return uses;
}

}  // namespace gtime
