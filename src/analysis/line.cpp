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
  if (bytes_in_total == 0 || !times || times->total_ns <= 0) return std::nullopt;
  return bytes_in_total / times->total_ns;
}

}  // namespace gtime
