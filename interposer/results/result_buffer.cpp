#include "results/result_buffer.hpp"

#include <utility>

#include "os/host.hpp"
#include "results/journal.hpp"

namespace gtime {
namespace {

// 7 MiB: over a million launches a second, at ten writes a second.
constexpr size_t kMaxWaitingEntries = size_t{1} << 17;
// 2 MiB: more than a thread can launch between two writes.
constexpr size_t kMaxWaitingCalls = size_t{1} << 16;

// A call that finds its kernel loaded takes less.
constexpr int64_t kMinLoadNs = 15'000;

}  // namespace

void ResultBuffer::add(const PollResult& polled) {
  if (polled.timed.empty() && polled.lost.empty() && polled.loads.empty() &&
      polled.weights.empty()) {
    return;
  }
  const uint64_t now_s = unix_now_ns() / 1'000'000'000;
  if (journal_ != nullptr) journal_->add_readings(polled.timed);
  const std::lock_guard lock(mutex_);
  for (const TimedEntry& timed : polled.timed) {
    timed.add_to(batch_.totals[timed.entry.row], now_s);
    if (batch_.timeline.size() < kMaxWaitingEntries) {
      batch_.timeline.push_back(timed.entry);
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
  for (const uint32_t row : polled.mismatched_graphs)
    batch_.totals[row].whole_reason = key_of(WholeReason::wrong_records);
  for (const PollResult::Load& load : polled.loads) {
    if (load.ns >= kMinLoadNs) batch_.totals[load.row].load_ns += load.ns;
  }
  for (const auto& [row, means] : polled.weights) batch_.totals[row].sample_means.merge(means);
  for (const PollResult::InstrumentedReplay& instrumented : polled.instrumented_replays) {
    RowTotals& row = batch_.totals[instrumented.row];
    ++row.instrumented;
    row.replays_before_update += instrumented.replays_before_update;
    if (instrumented.besides_kernels_ns)
      row.besides_kernels.add(*instrumented.besides_kernels_ns, instrumented.weight);
  }
}

void ResultBuffer::add_calls(std::span<const HostCall> calls) {
  const std::lock_guard lock(mutex_);
  for (const HostCall& call : calls) {
    batch_.call_totals.add(call);
    if (batch_.calls.size() < kMaxWaitingCalls) {
      batch_.calls.push_back(call);
    } else {
      batch_.calls.back().become_untraced_until(call);
    }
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

void ResultBuffer::set_lower_bound(uint32_t row) {
  if (journal_ != nullptr) journal_->add_lower_bound(row);
  const std::lock_guard lock(mutex_);
  batch_.totals[row].is_lower_bound = true;
}

void ResultBuffer::set_calibration(uint32_t device, const Calibration& calibration) {
  if (journal_ != nullptr) journal_->add_calibration(device, calibration);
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
