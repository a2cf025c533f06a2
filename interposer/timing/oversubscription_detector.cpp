#include "timing/oversubscription_detector.hpp"

#include <algorithm>

namespace gtime {

void OversubscriptionDetector::add(int64_t from_ns, int64_t to_ns) {
  from_ns = std::max(from_ns, evaluated_until_ns_);
  if (from_ns >= to_ns) return;
  changes_.emplace_back(from_ns, 1);
  changes_.emplace_back(to_ns, -1);
}

void OversubscriptionDetector::evaluate(int64_t now_ns) {
  std::ranges::sort(changes_);
  int64_t busy = 0;
  int64_t previous_ns = 0;
  for (const auto& [time_ns, change] : changes_) {
    if (busy > queues_) oversubscribed_ns_ += time_ns - previous_ns;
    busy += change;
    previous_ns = time_ns;
  }
  changes_.clear();
  evaluated_until_ns_ = now_ns;
}

}  // namespace gtime
