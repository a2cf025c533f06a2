// Gives rows their part of the work of their library calls. A call can launch several kernels,
// which share its FLOPs or bytes by their times, so that any sum of rows counts them once.

#include <map>

#include "analysis/estimate/estimator.hpp"

namespace gtime {
namespace {

double counted_launches(const RunRow& row) {
  return static_cast<double>(row.totals->launches - row.untimed().filtered());
}

// In FLOPs or bytes. A graph's replays add nothing to the sum of a folded call.
double mean_size(std::span<RunRow* const> rows, double calls) {
  const LibraryCall& call = *rows.front()->call;
  if (!call.is_folded) return static_cast<double>(call.sizes.flops + call.sizes.bytes);
  double sum = 0;
  for (const RunRow* row : rows) sum += static_cast<double>(row->totals->bytes);
  return calls > 0 ? sum / calls * (is_collective_call(call) ? 1 : kFlopsPerCount) : 0;
}

// Rows of one call, and so of one process.
void share_among(std::span<RunRow* const> rows) {
  std::map<uint32_t, MeanAndMax> by_kernel;
  double calls = 0;
  for (const RunRow* row : rows) {
    if (row->starts_call) calls += counted_launches(*row);
    by_kernel[row->kernel_number].merge(
        {row->totals->times.weight, static_cast<double>(row->totals->times.sum_ns)});
  }
  const bool is_timed =
      std::ranges::any_of(by_kernel, [](const auto& each) { return each.second.sum_ns > 0; });
  const auto weight_of = [&](const RunRow& row) {
    const MeanAndMax& times = by_kernel.at(row.kernel_number);
    if (!is_timed) return row.starts_call ? counted_launches(row) : 0;
    return times.weight > 0 ? counted_launches(row) * times.mean_ns() : 0;
  };
  double all = 0;
  for (const RunRow* row : rows) all += weight_of(*row);
  const double size = mean_size(rows, calls);
  for (RunRow* row : rows) {
    row->call_size = size;
    row->calls = all > 0 ? calls * weight_of(*row) / all : 0;
    row->has_call_time = is_timed && row->calls > 0;
  }
}

}  // namespace

void share_out_calls(std::vector<RunRow>& rows) {
  // The rows of a folded call differ in their sizes, so those that start it keep their own.
  std::map<std::pair<const LibraryCall*, uint32_t>, std::vector<RunRow*>> by_call;
  for (RunRow& row : rows) {
    if (row.call != nullptr && !row.is_transfer())
      by_call[{row.call, row.call->is_folded ? row.id : 0}].push_back(&row);
  }
  for (const auto& [call, own] : by_call) share_among(own);
}

Work work_of(const RunRow& row, const Estimator& estimator) {
  Work work{.calls = row.calls};
  if (row.calls == 0) return work;
  TimeTotal total;
  if (row.has_call_time) estimator.pools.add_to(total, row);
  const double calls_per_launch = row.calls / counted_launches(row);
  const double timed_calls = calls_per_launch * static_cast<double>(total.launches());
  const double ns = timed_calls > 0 ? total.value().total_ns : 0;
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
