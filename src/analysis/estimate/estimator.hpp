#pragma once

#include "analysis/estimate/graph_self_time.hpp"

namespace gtime {

// What the times of parts follow from.
struct Basis {
  explicit Basis(Parts parts) : pools(parts), shares(parts, pools) {}

  void add_to(TimeTotal& total, const Part& part) const {
    pools.add_to(total, part);
    if (part.is_within_graph() && shares.has_unlike_samples(part)) total.drop_interval();
  }

  Pools pools;
  GraphShares shares;
};

// The time of some parts, less what graphs among them have in their kernels' rows.
struct CountedOnce {
  TimeTotal total;
  double in_kernels_ns = 0;

  void add(const Part& part, const Basis& basis) {
    const double share = part.is_graph() ? basis.shares.own_share(part) : 1;
    if (share == 0) return;
    basis.add_to(total, part);
    if (share == 1) return;
    TimeTotal whole;
    basis.pools.add_to(whole, part);
    in_kernels_ns += (1 - share) * whole.value().total_ns;
  }
  TimeTotal::Value value() const {
    TimeTotal::Value value = total.value();
    value.total_ns -= in_kernels_ns;
    return value;
  }
};

}  // namespace gtime
