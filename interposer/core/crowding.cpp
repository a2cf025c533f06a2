#include "core/crowding.hpp"

#include <algorithm>
#include <cmath>

namespace gtime {
namespace {

// Launches are seen a period at a time, and this is longer than one.
constexpr int64_t kStreamMemoryNs = 12'000'000;
// A step of a program may have many streams busy for only a part of its time.
constexpr int64_t kCrowdMemoryNs = 100'000'000;

}  // namespace

void Crowding::add_launches(uint32_t stream, uint64_t launches, std::optional<double> each_ns,
                            int64_t now_ns) {
  int64_t& until_ns = busy_until_ns_[stream];
  // They came at some time in the period, and at the earliest as it began.
  const int64_t began_ns = std::max({until_ns, judged_ns_, now_ns - kStreamMemoryNs});
  until_ns = each_ns
                 ? std::max<int64_t>(
                       now_ns, began_ns + std::llround(*each_ns * static_cast<double>(launches)))
                 : std::max(until_ns, now_ns + kCrowdMemoryNs);
}

void Crowding::judge(double longest_ns, int64_t now_ns) {
  longest_ns_ = longest_ns;
  judged_ns_ = now_ns;
  std::erase_if(busy_until_ns_,
                [&](const auto& entry) { return entry.second < now_ns - kStreamMemoryNs; });
  if (busy_until_ns_.size() <= queues_) return;
  if (!had_many_streams(now_ns)) idle_pairs_among_many_ = 0;
  many_streams_at_ns_ = now_ns;
}

bool Crowding::had_many_streams(int64_t since_ns) const {
  return many_streams_at_ns_ && *many_streams_at_ns_ >= since_ns - kCrowdMemoryNs;
}

int64_t Crowding::add_pair(const Outcomes::Expense& pair) {
  for (int* count : {&idle_pairs_in_a_row_, &idle_pairs_among_many_}) {
    *count = pair.stream_was_busy ? 0 : std::min(*count + 1, kIdlePairsToAcquit);
  }
  const auto known = busy_until_ns_.find(pair.stream);
  if (!pair.stream_was_busy && known != busy_until_ns_.end()) {
    known->second = std::min(known->second, pair.ended_ns);
  }
  // Pairs that ran at the same time cannot each have taken that time.
  const int64_t since_last_ns = std::abs(pair.ended_ns - last_ended_ns_);
  last_ended_ns_ = pair.ended_ns;
  if (idle_pairs_in_a_row_ == kIdlePairsToAcquit || !had_many_streams(pair.began_ns)) return 0;
  const int64_t duration_ns = pair.duration_ns.value_or(0);
  return std::min(since_last_ns,
                  duration_ns + std::max<int64_t>(duration_ns, std::llround(longest_ns_)));
}

// The start event waits for the longest kernel in its queue, and the stop event for its own.
double Crowding::overlap_ns(double duration_ns) const {
  const bool is_crowded = had_many_streams(judged_ns_) && idle_pairs_in_a_row_ < kIdlePairsToAcquit;
  return is_crowded ? duration_ns + std::max(duration_ns, longest_ns_) : 0;
}

}  // namespace gtime
