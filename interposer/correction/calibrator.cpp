#include "correction/calibrator.hpp"

#include <algorithm>
#include <span>

namespace gtime {

void Calibrator::add_reading(int64_t reading_ns, bool was_queued) {
  if (reading_ns < 0) return;
  // An event that may have waited for the host is only an upper bound.
  if (!was_queued && reading_ns > empty_pair_ns_ + empty_pair_ns_ / 10) return;
  readings_ns_[readings_++ % kWindow] = reading_ns;
  const auto window = std::span(readings_ns_).first(std::min(readings_, kWindow));
  const int64_t min_ns = std::ranges::min(window);
  int64_t sum_ns = 0;
  int64_t count = 0;
  for (const int64_t ns : window) {
    if (ns > min_ns + min_ns / 10) continue;
    sum_ns += ns;
    ++count;
  }
  // One queued event in four reads half as long again, so a few must agree to raise the figure.
  constexpr uint32_t kReadingsToRaise = 8;
  const int64_t mean_ns = sum_ns / count;
  const bool is_doubtful =
      assumed_ns_ > 0 && readings_ < kReadingsToRaise && mean_ns > assumed_ns_ + assumed_ns_ / 10;
  if (is_doubtful) return;
  empty_pair_ns_ = mean_ns;
  measured_ = true;
}

}  // namespace gtime
