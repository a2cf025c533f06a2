#include "results/result_buffer.hpp"

#include <algorithm>
#include <utility>

#include "os/host.hpp"

namespace gtime {
namespace {

// 7 MiB: over a million launches a second, at ten writes a second.
constexpr size_t kMaxWaitingEntries = size_t{1} << 17;

// A call that finds its kernel loaded takes less.
constexpr int64_t kMinLoadNs = 15'000;

}  // namespace

void ResultBuffer::add(const PollResult& polled) {
  if (polled.timed.empty() && polled.lost.empty() && polled.loads.empty() &&
      polled.weights.empty()) {
    return;
  }
  const uint64_t now_s = unix_now_ns() / 1'000'000'000;
  const std::lock_guard lock(mutex_);
  for (const auto& [entry, weight, has_own_call, method, error_ns] : polled.timed) {
    const auto duration_ns = static_cast<uint64_t>(entry.duration_ns);
    RowTotals& row = batch_.totals[entry.row];
    row.times.add(duration_ns, weight);
    row.raw_times.add(entry.raw_ns, weight);
    ++row.methods[static_cast<size_t>(method)];
    row.error_ns += weight * static_cast<uint64_t>(error_ns);
    if (has_own_call) {
      row.calls.add(std::max<int64_t>(0, entry.call_ns), weight);
      row.delays.add(entry.start_ns - entry.call_start_ns, weight);
    }
    row.activity.add(
        {.start_s = now_s, .weight = weight, .sum_ns = weight * duration_ns, .timed = 1});
    if (batch_.timeline.size() < kMaxWaitingEntries) {
      batch_.timeline.push_back(entry);
    } else {
      ++batch_.timeline_dropped;
    }
  }
  for (const PollResult::Concurrent& concurrent : polled.concurrent) {
    RowTotals& row = batch_.totals[concurrent.row];
    row.concurrent_ns += concurrent.ns;
    row.error_ns += concurrent.error_ns;
  }
  for (const PollResult::Loss& loss : polled.lost) ++batch_.totals[loss.row].untimed[loss.reason];
  for (const PollResult::Load& load : polled.loads) {
    if (load.ns >= kMinLoadNs) batch_.totals[load.row].load_ns += load.ns;
  }
  for (const auto& [row, means] : polled.weights) batch_.totals[row].sample_means.merge(means);
  for (const PollResult::InstrumentedReplay& instrumented : polled.instrumented_replays) {
    RowTotals& row = batch_.totals[instrumented.row];
    ++row.instrumented;
    if (instrumented.besides_kernels_ns)
      row.besides_kernels.add(*instrumented.besides_kernels_ns, instrumented.weight);
  }
}

void ResultBuffer::add_fault(Fault fault) {
  const std::lock_guard lock(mutex_);
  batch_.faults.push_back(std::move(fault));
}

void ResultBuffer::set_whole_reason(uint32_t graph_row, WholeReason reason) {
  const std::lock_guard lock(mutex_);
  batch_.totals[graph_row].whole_reason = key_of(reason);
}

void ResultBuffer::set_calibration(uint32_t device, const Calibration& calibration) {
  const std::lock_guard lock(mutex_);
  batch_.calibrations[device] = calibration;
}

void ResultBuffer::set_overhead(const Overhead& overhead) {
  const std::lock_guard lock(mutex_);
  batch_.overhead = overhead;
}

ResultBuffer::Batch ResultBuffer::take() {
  const std::lock_guard lock(mutex_);
  return std::exchange(batch_, {.calibrations = batch_.calibrations, .overhead = batch_.overhead});
}

}  // namespace gtime
