#include "sampling/overhead_meter.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gtime {
namespace {

// A shorter pause is taken for the program's own work between launches.
constexpr int64_t kIdleNs = 10'000'000;
// A measure that has missed much must not have to make up for it before it counts again.
constexpr int64_t kMaxLagNs = 100'000'000;
constexpr double kRememberedLaunches = 64;

}  // namespace

void OverheadMeter::note_span(int64_t from_ns, int64_t to_ns) {
  if (to_ns <= pairs_until_ns_) return;
  by_pairs_ns_ += to_ns - (from_ns - pairs_until_ns_ > kIdleNs ? from_ns : pairs_until_ns_);
  pairs_until_ns_ = to_ns;
}

void OverheadMeter::add(const PollResult& polled, int64_t now_ns) {
  uint64_t stream_uid = 0;
  int64_t stream_cost_ns = 0;
  for (const PollResult::LaunchCost& cost : polled.costs) {
    note_span(cost.began_ns, cost.ended_ns);
    if (std::exchange(stream_uid, cost.stream_uid) != cost.stream_uid) stream_cost_ns = 0;
    idle_share_ += ((cost.stream_was_busy ? 0 : 1) - idle_share_) / kRememberedLaunches;
    // Behind other work the host runs ahead, and on an idle stream the GPU waits for it.
    if (cost.stream_was_busy) {
      stream_cost_ns += cost.stream_ns;
    } else {
      host_cost_ns_ += cost.idle_cost_ns();
      backlog_ns_ = 0;
    }
    worst_stream_cost_ns_ = std::max(worst_stream_cost_ns_, stream_cost_ns);
  }
  for (const PollResult::InstrumentedReplay& instrumented : polled.instrumented_replays) {
    note_span(instrumented.began_ns, instrumented.ended_ns);
    host_cost_ns_ += instrumented.cost_ns;
  }
  host_cost_ns_ += polled.other_cost_ns;
  if (polled.pending_since_ns) note_span(*polled.pending_since_ns, now_ns);
}

void OverheadMeter::end_pass(const Pass& pass) {
  const int64_t host_cost_ns = std::exchange(host_cost_ns_, 0) + pass.counting_ns +
                               std::llround(idle_share_ * static_cast<double>(pass.stacks_ns));
  overhead_.cost_ns += host_cost_ns / std::max<int64_t>(1, pass.launching_threads) +
                       std::exchange(worst_stream_cost_ns_, 0);

  const int64_t elapsed_ns = pass.now_ns - std::exchange(last_pass_ns_, pass.now_ns);
  const int64_t worked_ns = std::min(backlog_ns_, elapsed_ns);
  backlog_ns_ -= worked_ns;
  by_work_ns_ += worked_ns;
  by_launch_rate_ns_ += std::min(pass.launching_ns, elapsed_ns);
  const int64_t active_ns = std::max({by_pairs_ns_, by_launch_rate_ns_, by_work_ns_});
  // HIP's records can come seconds late, and must not count again what they are credited with here.
  if (by_pairs_ns_ < active_ns - kMaxLagNs)
    pairs_until_ns_ = std::max(pairs_until_ns_, pass.now_ns - kMaxLagNs);
  for (int64_t* measure : {&by_pairs_ns_, &by_launch_rate_ns_, &by_work_ns_}) {
    *measure = std::max(*measure, active_ns - kMaxLagNs);
  }
  overhead_.active_ns = active_ns;
}

}  // namespace gtime
