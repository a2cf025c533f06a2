#include "analysis/time_total.hpp"

#include <algorithm>

#include "stats/estimate.hpp"

namespace gtime {
namespace {

// The sampler gives a kernel and shape its readings on whichever streams they fall.
constexpr uint64_t kLeastSampledReadings = 8;

}  // namespace

void TimeTotal::add_row(const Bases& bases, const ReasonCounts& untimed) {
  timed_ns_ += bases.row.timed_ns();
  launches_ += bases.row.count;
  if (untimed.estimated() == 0) return;
  if (bases.kernel.count == 0) {
    lower_bound_ = true;
    return;
  }
  launches_ += untimed.estimated();
  all_by_chance_ = all_by_chance_ && std::ranges::all_of(untimed.reasons(), [](Reason reason) {
                     return describe(reason).fate == Fate::excluded || describe(reason).by_chance;
                   });
  if (bases.same_shape.count == 0) {
    untimed_[&bases.kernel].unlike += untimed.estimated();
    return;
  }
  const uint64_t enough = untimed.sampled_out() > 0 ? kLeastSampledReadings : 1;
  Untimed& alike = untimed_[bases.row.count >= enough ? &bases.row : &bases.same_shape];
  alike.sampled_out += untimed.sampled_out();
  alike.lost += untimed.lost();
}

TimeTotal::Value TimeTotal::value() const {
  Estimate estimate;
  for (const auto& [basis, untimed] : untimed_) {
    estimate.add_sampled_out(*basis, untimed.sampled_out);
    estimate.add_lost(*basis, untimed.lost);
    estimate.add_unlike(*basis, untimed.unlike);
  }
  return {timed_ns_ + estimate.total_ns(), all_by_chance_ ? estimate.ci95_ns() : std::nullopt};
}

}  // namespace gtime
