#pragma once

#include "analysis/basis.hpp"
#include "analysis/line.hpp"

namespace gtime {

struct IdleGap {
  int64_t ns = 0;
  int64_t at_ns = 0;     // from the start of the run
  std::string ended_by;  // a full name
};

// How busy one process kept one GPU. What cannot be known has no value.
struct DeviceUse {
  const Process* process = nullptr;
  Gpu gpu;

  double busy_at_least_ns = 0;            // the union of what was timed
  std::optional<double> busy_at_most_ns;  // the sum over its streams, which may be an estimate
  std::optional<double> busy_ns;
  bool estimated = false;

  // These need all but a trifle of the work to have been timed, in one stretch.
  std::optional<double> span_ns;  // from the start of the first work to the end of the last
  std::vector<IdleGap> longest_gaps;

  std::optional<double> idle_ns() const {
    return span_ns && busy_ns ? std::optional(*span_ns - *busy_ns) : std::nullopt;
  }
};

// One for each process and GPU on which something was timed.
std::vector<DeviceUse> device_uses(const Run& run, const std::vector<Part>& parts,
                                   const Basis& basis);

}  // namespace gtime
