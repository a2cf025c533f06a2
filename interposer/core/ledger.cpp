#include "core/ledger.hpp"

#include <algorithm>
#include <utility>

#include "core/manners.hpp"
#include "os/host.hpp"

namespace gtime {
namespace {

// 7 MiB: over a million launches a second, at ten writes a second.
constexpr size_t kMaxWaitingEntries = size_t{1} << 17;
constexpr size_t kMaxWarnings = 32;
// A call that finds its kernel loaded takes less.
constexpr int64_t kMinLoadNs = 15'000;

}  // namespace

void Ledger::add(const Outcomes& outcomes) {
  if (outcomes.timed.empty() && outcomes.lost.empty() && outcomes.loads.empty() &&
      outcomes.weights.empty()) {
    return;
  }
  const uint64_t now_s = unix_now_ns() / 1'000'000'000;
  const std::lock_guard lock(mutex_);
  for (const auto& [entry, weight, has_own_call] : outcomes.timed) {
    const auto duration_ns = static_cast<uint64_t>(entry.duration_ns);
    RowTotals& row = page_.totals[entry.row];
    row.times.add(duration_ns, weight);
    row.raw_times.add(entry.raw_ns, weight);
    if (has_own_call) {
      row.calls.add(std::max<int64_t>(0, entry.call_ns), weight);
      row.delays.add(entry.start_ns - entry.call_start_ns, weight);
    }
    row.activity.add(
        {.start_s = now_s, .weight = weight, .sum_ns = weight * duration_ns, .timed = 1});
    if (page_.timeline.size() < kMaxWaitingEntries) {
      page_.timeline.push_back(entry);
    } else {
      ++page_.timeline_dropped;
    }
  }
  for (const Outcomes::Loss& loss : outcomes.lost) ++page_.totals[loss.row].untimed[loss.reason];
  for (const Outcomes::Load& load : outcomes.loads) {
    if (load.ns >= kMinLoadNs) page_.totals[load.row].load_ns += load.ns;
  }
  for (const auto& [row, means] : outcomes.weights) page_.totals[row].sample_means.merge(means);
  for (const Outcomes::Twin& twin : outcomes.twins) {
    RowTotals& row = page_.totals[twin.row];
    ++row.instrumented;
    if (twin.besides_kernels_ns) row.besides_kernels.add(*twin.besides_kernels_ns, twin.weight);
  }
}

void Ledger::add_fault(Fault fault) {
  const std::lock_guard lock(mutex_);
  page_.faults.push_back(std::move(fault));
}

void Ledger::set_whole_reason(uint32_t graph_row, WholeReason reason) {
  const std::lock_guard lock(mutex_);
  page_.totals[graph_row].whole_reason = key_of(reason);
}

void Ledger::set_calibration(uint32_t device, const Calibration& calibration) {
  const std::lock_guard lock(mutex_);
  page_.calibrations[device] = calibration;
}

void Ledger::set_overhead(const Overhead& overhead) {
  const std::lock_guard lock(mutex_);
  page_.overhead = overhead;
}

Ledger::Page Ledger::take() {
  const std::lock_guard lock(mutex_);
  return std::exchange(page_, {.calibrations = page_.calibrations, .overhead = page_.overhead});
}

void Ledger::warn(const std::string& message) {
  {
    const std::lock_guard lock(mutex_);
    if (warnings_.size() == kMaxWarnings || std::ranges::count(warnings_, message) > 0) return;
    warnings_.push_back(message);
  }
  say(message);
}

std::vector<std::string> Ledger::warnings() const {
  const std::lock_guard lock(mutex_);
  return warnings_;
}

}  // namespace gtime
