#include "analysis/line.hpp"

namespace gtime {

void Launching::add(const RowTotals& totals) {
  calls.merge(totals.calls);
  delays.merge(totals.delays);
  load_ns += totals.load_ns;
  programmatic += totals.programmatic;
}

void Counts::merge(const Counts& other) {
  launches += other.launches;
  timed += other.timed;
  pending += other.pending;
  untimed.merge(other.untimed);
}

std::optional<double> Line::gb_per_s() const {
  if (bytes == 0 || !times || times->total_ns <= 0) return std::nullopt;
  // The bytes include those of copies that are still on the GPU, and the total does not.
  const auto counted = static_cast<double>(counts.launches - counts.untimed.excluded());
  return static_cast<double>(bytes) / counted / times->mean_ns;
}

}  // namespace gtime
