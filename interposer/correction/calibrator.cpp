#include "correction/calibrator.hpp"

namespace gtime {

void Calibrator::add_reading(int64_t reading_ns, bool was_queued) {
  if (reading_ns < 0) return;
  // An event that may have waited for the host is only an upper bound.
  if (!was_queued && reading_ns > empty_pair_ns_ + empty_pair_ns_ / 10) return;
  readings_.add(reading_ns);
  // One queued event in four reads half as long again, so a few must agree to raise the figure.
  constexpr uint32_t kReadingsToRaise = 8;
  const int64_t mean_ns = readings_.mean_near_least_ns(readings_.least_ns() / 10);
  const bool is_doubtful = assumed_ns_ > 0 && readings_.count() < kReadingsToRaise &&
                           mean_ns > assumed_ns_ + assumed_ns_ / 10;
  if (is_doubtful) return;
  empty_pair_ns_ = mean_ns;
  measured_ = true;
}

}  // namespace gtime
