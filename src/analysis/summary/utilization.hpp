#pragma once

// How busy each GPU was, and its longest idle gaps. Times here are from the start of the run.

#include "analysis/estimate/estimator.hpp"
#include "analysis/summary/report_line.hpp"

namespace gtime {

struct IdleGap {
  int64_t ns = 0;
  int64_t at_ns = 0;
  KernelKey ended_by;
};

// Of one GPU. What cannot be known has no value.
struct Utilization {
  const Process* process = nullptr;  // null for all of them together
  // From the start of the first timed work to the end of the last.
  int64_t first_ns = 0;
  int64_t last_ns = 0;
  KernelKey first_work;

  double busy_at_least_ns = 0;            // the union of what was timed
  std::optional<double> busy_at_most_ns;  // a sum, which may be an estimate
  std::optional<double> busy_ns;
  bool estimated = false;

  // These need nearly all the work to have been timed, in one unbroken period.
  std::optional<double> span_ns;
  std::vector<IdleGap> longest_gaps;

  std::optional<double> idle_ns() const {
    return span_ns && busy_ns ? std::optional(*span_ns - *busy_ns) : std::nullopt;
  }
};

struct DeviceUtilization {
  Gpu gpu;
  Utilization whole;
  std::vector<Utilization> by_process;  // in the order of their first work
  bool is_shared = false;               // by processes at the same time
};

// One for each GPU on which something was timed.
std::vector<DeviceUtilization> utilizations(const Run& run, RunRows rows,
                                            const Estimator& estimator);

}  // namespace gtime
