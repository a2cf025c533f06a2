#include "analysis/estimate/time_total.hpp"

#include <algorithm>

namespace gtime {

void TimeTotal::add_row(const ReadingSources& sources, const ReasonCounts& untimed) {
  timed_ns_ += sources.row.timed_ns();
  launches_ += sources.row.count;
  const uint64_t lost = untimed.lost();
  const uint64_t estimated = untimed.sampled_out() + lost;
  if (estimated == 0) return;
  if (sources.kernel.count == 0) {
    lower_bound_ = true;
    return;
  }
  launches_ += estimated;
  is_estimated_ = true;
  if (lost > 0 && !std::ranges::all_of(untimed.reasons(), [](Reason reason) {
        return describe(reason).kind == ReasonKind::excluded || describe(reason).by_chance;
      })) {
    all_by_chance_ = false;
  }
  if (sources.samples != nullptr) {
    Untimed& alike = untimed_[&sources.same_shape];
    alike.replayed += estimated;
    alike.samples = sources.samples;
    alike.offset_ns = sources.offset_ns;
    return;
  }
  if (sources.same_shape.count == 0) {
    // Where shapes hardly repeat, the sampler draws among them as it does among launches.
    const bool is_drawn = sources.rare_shapes.drawn >= Estimate::kEnoughDrawn;
    if (is_drawn) untimed_[&sources.rare_shapes].sampled_out += untimed.sampled_out();
    untimed_[&sources.kernel].unlike += is_drawn ? lost : estimated;
    return;
  }
  const uint64_t enough = untimed.sampled_out() > 0 ? kEnoughOwnReadings : 1;
  if (sources.row.count >= enough) {
    from_own_rows_.add_sampled_out(sources.row, untimed.sampled_out());
    return from_own_rows_.add_lost(sources.row, lost);
  }
  Untimed& alike = untimed_[&sources.same_shape];
  alike.sampled_out += untimed.sampled_out();
  alike.lost += lost;
}

void TimeTotal::add_graph_error(const Kernel* graph, uint64_t launches, uint64_t all_launches,
                                double error_ns, double whole_error_ns) {
  if (launches == 0) return;
  GraphError& part = graph_errors_[graph];
  part.launches += launches;
  part.error_ns = part.launches < all_launches ? error_ns : whole_error_ns;
}

TimeTotal::Value TimeTotal::value() const {
  Estimate estimate = from_own_rows_;
  for (const auto& [sample, untimed] : untimed_) {
    estimate.add_sampled_out(*sample, untimed.sampled_out);
    estimate.add_lost(*sample, untimed.lost);
    estimate.add_unlike(*sample, untimed.unlike);
    if (untimed.samples != nullptr) {
      estimate.add_replayed(*untimed.samples, untimed.replayed, untimed.offset_ns);
    }
  }
  const bool has_interval = all_by_chance_ && 10 * borrowed_ <= launches_;
  const double total_ns = timed_ns_ + estimate.total_ns();
  double error_ns = doubts_.error_ns;
  for (const auto& [graph, part] : graph_errors_) error_ns += part.error_ns;
  return {total_ns, has_interval ? estimate.ci95_ns() : std::nullopt, error_ns,
          doubts_.concurrent_share() * total_ns};
}

}  // namespace gtime
