#include "sampling/overlap_estimator.hpp"

#include <algorithm>
#include <cmath>

namespace gtime {
namespace {

// Launches are seen a period at a time, and this is longer than one.
constexpr int64_t kStreamMemoryNs = 12'000'000;
// A step of a program may have many streams busy for only a part of its time.
constexpr int64_t kOversubscriptionMemoryNs = 100'000'000;

}  // namespace

void OverlapEstimator::add_launches(uint32_t stream, uint64_t launches,
                                    std::optional<double> each_ns, int64_t now_ns) {
  int64_t& until_ns = busy_until_ns_[stream];
  // They came at some time in the period, and at the earliest as it began.
  const int64_t began_ns = std::max({until_ns, evaluated_ns_, now_ns - kStreamMemoryNs});
  until_ns = each_ns
                 ? std::max<int64_t>(
                       now_ns, began_ns + std::llround(*each_ns * static_cast<double>(launches)))
                 : std::max(until_ns, now_ns + kOversubscriptionMemoryNs);
}

void OverlapEstimator::evaluate(double longest_ns, int64_t now_ns) {
  longest_ns_ = longest_ns;
  evaluated_ns_ = now_ns;
  std::erase_if(busy_until_ns_,
                [&](const auto& entry) { return entry.second < now_ns - kStreamMemoryNs; });
  if (busy_until_ns_.size() <= queues_) return;
  if (!had_many_streams(now_ns)) idle_pairs_among_many_ = 0;
  many_streams_at_ns_ = now_ns;
}

bool OverlapEstimator::had_many_streams(int64_t since_ns) const {
  return many_streams_at_ns_ && *many_streams_at_ns_ >= since_ns - kOversubscriptionMemoryNs;
}

int64_t OverlapEstimator::add_pair(const PollResult::PairCost& pair) {
  for (int* count : {&idle_pairs_in_a_row_, &idle_pairs_among_many_}) {
    *count = pair.stream_was_busy ? 0 : std::min(*count + 1, kIdlePairsToClear);
  }
  const auto known = busy_until_ns_.find(pair.stream);
  if (!pair.stream_was_busy && known != busy_until_ns_.end()) {
    known->second = std::min(known->second, pair.ended_ns);
  }
  // Pairs that ran at the same time cannot each have taken that time.
  const int64_t since_last_ns = std::abs(pair.ended_ns - last_ended_ns_);
  last_ended_ns_ = pair.ended_ns;
  if (idle_pairs_in_a_row_ == kIdlePairsToClear || !had_many_streams(pair.began_ns)) return 0;
  const int64_t duration_ns = pair.duration_ns.value_or(0);
  return std::min(since_last_ns,
                  duration_ns + std::max<int64_t>(duration_ns, std::llround(longest_ns_)));
}

// The start event waits for the longest kernel in its queue, and the stop event for its own.
double OverlapEstimator::overlap_ns(double duration_ns) const {
  const bool is_oversubscribed =
      had_many_streams(evaluated_ns_) && idle_pairs_in_a_row_ < kIdlePairsToClear;
  return is_oversubscribed ? duration_ns + std::max(duration_ns, longest_ns_) : 0;
}

}  // namespace gtime
