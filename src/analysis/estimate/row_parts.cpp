// Splits a row among the origins of its launches. The parts add up to the row, and each has its
// spread.

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/attribution/stack_samples.hpp"
#include "analysis/estimate/run_row.hpp"

namespace gtime {
namespace {

class Part {
 public:
  // The shares before it, and with it. Rounding those keeps the sums.
  Part(double from, double to) : from_(from), to_(to) {}

  RowTotals of(const RowTotals& whole) const {
    RowTotals part{.times = of(whole.times),
                   .raw_times = of(whole.raw_times),
                   .calls = of(whole.calls),
                   .delays = of(whole.delays),
                   .load_ns = of(whole.load_ns),
                   .programmatic = of(whole.programmatic),
                   .bytes = of(whole.bytes),
                   .error_ns = of(whole.error_ns),
                   .concurrent_ns = of(whole.concurrent_ns)};
    for (size_t at = 0; at < kReasonCount; ++at)
      part.untimed.counts[at] = of(whole.untimed.counts[at]);
    for (size_t at = 0; at < kMethodCount; ++at) part.methods[at] = of(whole.methods[at]);
    part.launches = part.settled() + of(whole.launches - whole.settled());
    return part;
  }

 private:
  uint64_t of(uint64_t whole) const {
    const auto all = static_cast<double>(whole);
    return std::llround(to_ * all) - std::llround(from_ * all);
  }
  MeanAndMax of(const MeanAndMax& whole) const {
    return {of(whole.weight), (to_ - from_) * whole.sum_ns, whole.max_ns};
  }
  Distribution of(const Distribution& whole) const {
    Distribution part = whole;
    part.count = of(whole.count);
    if (part.count == 0) return {};
    const double share = static_cast<double>(part.count) / static_cast<double>(whole.count);
    for (uint64_t* sum : {&part.weight, &part.sum_ns, &part.drawn})
      *sum = std::llround(share * static_cast<double>(*sum));
    for (double* sum : {&part.sum_squares, &part.unseen_weight, &part.unseen_sum,
                        &part.unseen_squares, &part.unseen_ns})
      *sum *= share;
    return part;
  }

  double from_;
  double to_;
};

// With only what the view tells apart.
AttributionShares shares_in_view(const RunRow& row, const std::set<Dimension>& by) {
  const AttributionShares* all = find_by_id(row.process->attributions, row.id);
  if (all == nullptr || !has_origins(by)) return {};
  const bool has_modules = by.contains(Dimension::module);
  AttributionShares shares;
  for (const auto& [found, share] : *all) {
    Attribution seen{needs_stacks(by) ? found.stack : uint16_t{0}, found.is_backward};
    if (has_modules) seen.cause = {found.cause.stack, found.cause.modules};
    if (by.contains(Dimension::range)) {
      seen.cause.range = found.cause.range;
      seen.cause.is_range_of_forward = found.cause.is_range_of_forward;
    }
    shares[seen] += share;
  }
  return shares;
}

void attribute(RunRow& row, const Attribution& attribution) {
  if (row.stack == 0) row.stack = attribution.stack;
  row.is_backward = attribution.is_backward;
  row.cause = attribution.cause;
}

}  // namespace

void add_parts(std::vector<RunRow>& rows, RunRow row, const std::set<Dimension>& by) {
  const AttributionShares shares = shares_in_view(row, by);
  // A graph's replays and its kernels stay together.
  if (shares.size() < 2 || row.is_graph() || row.totals->launches == 0) {
    if (!shares.empty()) attribute(row, most_common(shares));
    return rows.push_back(std::move(row));
  }
  double before = 0;
  for (const auto& [attribution, share] : shares) {
    const double after = attribution == shares.rbegin()->first ? 1 : std::min(1.0, before + share);
    RunRow part = row;
    part.part = std::make_shared<const RowTotals>(
        Part(std::exchange(before, after), after).of(*row.totals));
    part.totals = part.part.get();
    part.times = row.is_raw() ? &part.totals->raw_times : &part.totals->times;
    part.share =
        static_cast<double>(part.totals->launches) / static_cast<double>(row.totals->launches);
    attribute(part, attribution);
    if (part.totals->launches > 0) rows.push_back(std::move(part));
  }
}

}  // namespace gtime
