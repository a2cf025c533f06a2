#include "correction/stamp_calibrator.hpp"

#include <algorithm>
#include <numeric>

namespace gtime {

void StampCalibrator::Recent::add(int64_t value) {
  values_[count_++ % values_.size()] = value;
  auto sorted = values_;
  const auto count = static_cast<ptrdiff_t>(std::min(count_, sorted.size()));
  std::nth_element(sorted.begin(), sorted.begin() + count / 4, sorted.begin() + count);
  quartile_ = sorted[count / 4];
}

void StampCalibrator::add(const CalibrationReading& run) {
  ++runs_;
  stamp_ns_.add(run.second_stamp_ns - run.first_stamp_ns);
  programmatic_ns_.add(run.third_stamp_ns - run.second_stamp_ns);
  event_ns_.add(run.second_event_ns - run.first_event_ns);
  if (run.follows_gap) offset_ns_ = {};
  offset_ns_.add(run.last_event_ns - run.third_stamp_ns - stamp_ns_.value());
  for (const int64_t stamp_ns : {run.first_stamp_ns, run.second_stamp_ns, run.third_stamp_ns})
    timer_step_ns_ = std::gcd(timer_step_ns_, stamp_ns - run.gate_ns);
}

bool StampCalibrator::has_coarse_timer() const {
  // Fewer could share a large divisor by chance. Hopper's step is 32 ns.
  constexpr uint64_t kRunsToTell = 3;
  constexpr int64_t kCoarseStepNs = 250;
  return runs_ >= kRunsToTell && timer_step_ns_ >= kCoarseStepNs;
}

}  // namespace gtime
