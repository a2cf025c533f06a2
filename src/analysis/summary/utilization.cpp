#include "analysis/summary/utilization.hpp"

#include <algorithm>
#include <set>
#include <span>

namespace gtime {
namespace {

// Of the span. Work that was lost may lie in a gap, so it must be too short to matter there.
constexpr double kNegligibleShare = 0.01;

// All that a process gave a device within the window. A graph's replay counts as one piece.
struct Workload {
  TimeTotal total;
  double timed_ns = 0;
  ReasonCounts untimed;
  std::set<const Stream*> streams;
  bool was_paused = false;

  void add(const RunRow& row, const Estimator& estimator) {
    was_paused = was_paused || row.untimed()[Reason::paused] > 0;
    if (row.untimed().while_off() == row.totals->launches) return;
    estimator.add_to(total, row);
    timed_ns += row.times->timed_ns();
    untimed.merge(row.untimed());
    streams.insert(row.stream);
  }
  bool has_total() const {
    return untimed.excluded() == untimed.while_off() && !total.is_lower_bound();
  }
  bool has_one_stream() const { return streams.size() == 1 && !streams.contains(nullptr); }
};

Utilization timed_utilization(const Run& run, const Process& process, const Activity& activity) {
  const int64_t run_start_ns = run.start_ns(process);
  Utilization use{.process = &process,
                  .first_ns = activity.first_ns - run_start_ns,
                  .last_ns = activity.last_ns - run_start_ns,
                  .first_work = kernel_of_row(process.record, activity.first_row),
                  .busy_at_least_ns = static_cast<double>(activity.busy_ns)};
  for (const Gap& gap : activity.longest_gaps) {
    use.longest_gaps.push_back({gap.ns, std::max<int64_t>(0, gap.start_ns - run_start_ns),
                                kernel_of_row(process.record, gap.ended_by)});
  }
  return use;
}

void allow_for_untimed(Utilization& use, const Process& process, const Workload& work) {
  if (!work.has_total()) return;
  const ProcessStatus& status = process.record.status;
  const double total_ns = std::max(use.busy_at_least_ns, work.total.value().total_ns);
  const double untimed_ns = work.total.value().total_ns - work.timed_ns;
  const auto span_ns = static_cast<double>(use.last_ns - use.first_ns);
  use.busy_at_most_ns = total_ns;
  use.estimated = work.total.is_estimated();
  if (work.untimed.sampled_out() > 0 || untimed_ns > kNegligibleShare * span_ns ||
      status.timeline_dropped > 0) {
    if (work.has_one_stream()) use.busy_ns = total_ns;
    return;
  }
  use.busy_ns = std::min(span_ns, use.busy_at_least_ns + untimed_ns);
  // Between two windows, the GPU need not have been idle.
  const bool has_windows =
      status.profiler_starts > 1 && process.info.settings.contains("profiler_api");
  if (!has_windows && !work.was_paused) use.span_ns = span_ns;
}

std::optional<double> sum_if_known(std::optional<double> one, std::optional<double> other) {
  return one && other ? std::optional(*one + *other) : std::nullopt;
}

// The times of processes that ran one after another add up. Of those that overlap, only the sums
// are kept, so the union is known only within bounds.
void join_processes(DeviceUtilization& device) {
  std::ranges::stable_sort(device.by_process, {}, &Utilization::first_ns);
  Utilization& whole = device.whole = device.by_process.front();
  whole.process = nullptr;
  whole.busy_at_most_ns = whole.busy_ns ? whole.busy_ns : whole.busy_at_most_ns;
  double busiest_ns = whole.busy_at_least_ns;  // of those that overlap the latest
  for (const Utilization& next : std::span(device.by_process).subspan(1)) {
    if (next.first_ns >= whole.last_ns) {
      whole.longest_gaps.push_back({next.first_ns - whole.last_ns, whole.last_ns, next.first_work});
      busiest_ns = 0;
    } else {
      device.is_shared = true;
    }
    whole.busy_at_least_ns += std::max(0.0, next.busy_at_least_ns - busiest_ns);
    busiest_ns = std::max(busiest_ns, next.busy_at_least_ns);
    whole.busy_at_most_ns =
        sum_if_known(whole.busy_at_most_ns, next.busy_ns ? next.busy_ns : next.busy_at_most_ns);
    whole.busy_ns = sum_if_known(whole.busy_ns, next.busy_ns);
    whole.estimated = whole.estimated || next.estimated;
    whole.last_ns = std::max(whole.last_ns, next.last_ns);
    whole.span_ns = whole.span_ns && next.span_ns
                        ? std::optional<double>(whole.last_ns - whole.first_ns)
                        : std::nullopt;
    whole.longest_gaps.insert(whole.longest_gaps.end(), next.longest_gaps.begin(),
                              next.longest_gaps.end());
  }
  if (device.is_shared) whole.busy_ns = whole.span_ns = std::nullopt;
  std::ranges::stable_sort(whole.longest_gaps, std::greater(), &IdleGap::ns);
  whole.longest_gaps.resize(
      whole.span_ns ? std::min(whole.longest_gaps.size(), BusyTime::kLongestGaps) : 0);
}

}  // namespace

std::vector<DeviceUtilization> utilizations(const Run& run, RunRows rows,
                                            const Estimator& estimator) {
  std::map<const Device*, Workload> workloads;
  for (const RunRow& row : rows) {
    const bool uses_device = row.definition == nullptr || row.definition->uses_device();
    if (uses_device && !row.is_within_graph()) workloads[row.device].add(row, estimator);
  }
  std::map<std::pair<std::string_view, std::string_view>, DeviceUtilization> by_uuid;
  std::set<std::pair<std::string_view, std::string_view>> with_unseen_work;
  for (const Process& process : run.processes) {
    for (const auto& [id, device] : process.record.devices) {
      const Gpu gpu{process.info.identity.host, &device};
      const Activity* activity = find_by_id(process.record.status.activities, id);
      if (activity == nullptr) {
        if (!workloads[&device].streams.empty()) with_unseen_work.emplace(gpu.host, device.uuid);
        continue;
      }
      Utilization use = timed_utilization(run, process, *activity);
      allow_for_untimed(use, process, workloads[&device]);
      if (!use.span_ns) use.longest_gaps.clear();
      by_uuid.try_emplace({gpu.host, device.uuid}, DeviceUtilization{gpu})
          .first->second.by_process.push_back(std::move(use));
    }
  }
  std::vector<DeviceUtilization> uses;
  for (auto& [key, device] : by_uuid) {
    join_processes(device);
    if (with_unseen_work.contains(key))
      device.whole = {.busy_at_least_ns = device.whole.busy_at_least_ns};
    uses.push_back(std::move(device));
  }
  std::ranges::stable_sort(uses, {}, [](const DeviceUtilization& use) {
    return std::tie(use.gpu.host, use.gpu.device->ordinal);
  });
  return uses;
}

}  // namespace gtime
