// Gives rows their part of the work of their library calls. A call's first kernel counts it. Any
// later ones take a share by their time, so that a sum of rows counts the call once.

#include <map>

#include "analysis/estimate/estimator.hpp"

namespace gtime {
namespace {

double counted_launches(const RunRow& row) {
  return static_cast<double>(row.unfiltered_launches());
}

// In FLOPs or bytes, of the calls that the row starts.
double work_started(const RunRow& row) {
  const LibraryCall& call = *row.call;
  if (!call.is_folded)
    return counted_launches(row) * static_cast<double>(call.sizes.flops + call.sizes.bytes);
  return static_cast<double>(row.totals->bytes) * (is_collective_call(call) ? 1 : kFlopsPerCount);
}

// Rows of one call, and so of one process.
void share_among(std::span<RunRow* const> rows) {
  std::map<uint32_t, MeanAndMax> by_kernel;
  for (const RunRow* row : rows) {
    by_kernel[row->kernel_number].merge(
        {row->totals->times.weight, static_cast<double>(row->totals->times.sum_ns)});
  }
  const auto time_of = [&](const RunRow& row) {
    const MeanAndMax& own_kernel = by_kernel.at(row.kernel_number);
    const Distribution& own = row.totals->times;
    return counted_launches(row) * (own.weight > 0          ? own.mean_ns()
                                    : own_kernel.weight > 0 ? own_kernel.mean_ns()
                                                            : 0);
  };
  double calls = 0;
  double work = 0;
  double all_ns = 0;
  double later_ns = 0;
  for (const RunRow* row : rows) {
    all_ns += time_of(*row);
    if (!row->starts_call) later_ns += time_of(*row);
    if (row->starts_call) calls += counted_launches(*row);
    if (row->starts_call) work += work_started(*row);
  }
  if (calls == 0) return;
  for (RunRow* row : rows) {
    const double launches = counted_launches(*row);
    if (launches == 0) continue;
    if (row->starts_call) {
      row->calls = launches * (later_ns > 0 ? 1 - later_ns / all_ns : 1);
      row->call_size = work_started(*row) / launches;
    } else if (later_ns > 0) {
      row->calls = calls * time_of(*row) / all_ns;
      row->call_size = work / calls;
    }
    row->has_call_time = time_of(*row) > 0;
  }
}

}  // namespace

void share_out_calls(std::vector<RunRow>& rows) {
  std::map<const LibraryCall*, std::vector<RunRow*>> by_call;
  for (RunRow& row : rows) {
    if (row.call != nullptr && !row.is_transfer()) by_call[row.call].push_back(&row);
  }
  for (const auto& [call, own] : by_call) share_among(own);
}

Work work_of(const RunRow& row, const Estimator& estimator) {
  Work work{.calls = row.calls};
  if (row.call == nullptr || row.is_transfer()) return work;
  TimeTotal total;
  estimator.pools.add_to(total, row);
  const double all_ns = total.value().total_ns;
  if ((row.call->sizes.flops > 0 || row.call->is_folded) && !is_collective_call(*row.call))
    work.products_ns = all_ns;
  if (row.calls == 0) return work;
  const double calls_per_launch = row.calls / counted_launches(row);
  const double timed_calls =
      row.has_call_time ? calls_per_launch * static_cast<double>(total.launches()) : 0;
  const double ns = timed_calls > 0 ? all_ns : 0;
  const StepAnalysis* steps =
      row.process->steps && row.is_of_main_process ? &*row.process->steps : nullptr;
  const RowTime in_steps = steps != nullptr ? steps->time_of(row.id) : RowTime();
  if (const double flops = row.call_size; flops > 0 && !is_collective_call(*row.call)) {
    work.flops = flops * row.calls;
    work.timed_flops = flops * timed_calls;
    work.flops_ns = ns;
    if (row.steps != nullptr)
      work.flops_per_step = flops * calls_per_launch * in_steps.launches * row.share /
                            static_cast<double>(row.steps->steps.size());
    const auto peak =
        row.device != nullptr ? peak_tflop_per_s(*row.device, row.call->type) : std::nullopt;
    work.lacks_peak = !peak;
    work.peak_ns = peak ? work.timed_flops / (*peak * 1e3) : 0;
    work.step_peak_ns = peak ? work.flops_per_step / (*peak * 1e3) : 0;
  }
  if (const double bytes = row.call_size; bytes > 0 && is_collective_call(*row.call)) {
    work.bytes = bytes * row.calls;
    work.timed_bytes = bytes * timed_calls;
    work.bytes_ns = ns;
    const std::optional<double> factor = bus_factor(*row.call);
    work.lacks_bus_bytes = !factor;
    work.bus_bytes = factor.value_or(0) * work.timed_bytes;
  }
  if (const double* exposed_ns =
          steps != nullptr ? find_by_id(steps->exposed_ns, row.id) : nullptr) {
    work.in_steps_ns = row.share * in_steps.ns;
    work.exposed_ns = row.share * *exposed_ns;
  }
  return work;
}

}  // namespace gtime
