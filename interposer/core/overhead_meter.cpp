#include "core/overhead_meter.hpp"

#include <algorithm>
#include <utility>

namespace gtime {
namespace {

// A shorter pause is taken for the program's own work between launches.
constexpr int64_t kIdleNs = 10'000'000;

}  // namespace

void OverheadMeter::note_activity(int64_t from_ns, int64_t to_ns) {
  if (to_ns <= active_until_ns_) return;
  overhead_.active_ns +=
      to_ns - (from_ns - active_until_ns_ > kIdleNs ? from_ns : active_until_ns_);
  active_until_ns_ = to_ns;
}

void OverheadMeter::add(const Outcomes& outcomes) {
  uint64_t lane = 0;
  int64_t lane_cost_ns = 0;
  for (const Outcomes::Expense& expense : outcomes.expenses) {
    note_activity(expense.began_ns, expense.ended_ns);
    if (std::exchange(lane, expense.lane) != expense.lane) lane_cost_ns = 0;
    // Behind other work the host runs ahead, and on an idle stream the GPU waits for it, except
    // for the stop event, which is about half of the pair's time there.
    if (expense.stream_was_busy) {
      lane_cost_ns += expense.stream_ns;
    } else {
      host_cost_ns_ += expense.host_ns + expense.stream_ns / 2;
    }
    worst_stream_cost_ns_ = std::max(worst_stream_cost_ns_, lane_cost_ns);
  }
}

void OverheadMeter::end_pass(int64_t launching_threads) {
  overhead_.cost_ns += std::exchange(host_cost_ns_, 0) / std::max<int64_t>(1, launching_threads) +
                       std::exchange(worst_stream_cost_ns_, 0);
}

}  // namespace gtime
