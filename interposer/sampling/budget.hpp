#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "results/poll_result.hpp"
#include "sampling/sampler.hpp"

namespace gtime {

// Sets the sampling rates so that timing stays within --max-overhead. It is a token bucket: it
// earns credit as the program runs, is charged what each timed launch really cost, and shares the
// credit among the strata. Not thread-safe.
class Budget {
 public:
  // `age_ns` is how long the process has run untimed, which has earned it a start.
  Budget(Sampler& sampler, double max_overhead, int64_t age_ns);

  void settle(const PollResult::LaunchCost& cost);
  void spend(int64_t ns) { sampler_.credit_ns -= ns; }
  // `counting_ns` is what the shim spent in that time on all launches, timed or not.
  void earn(int64_t active_ns, int64_t counting_ns);

  // For time that did not count as active. A program whose new kernels have no reading may not
  // seem active at all, and would stay in debt for good.
  void earn_for_new_kernels(int64_t ns);

  // Tell it of all launches since the last plan, and then make the next.
  void add_launches(Stratum& stratum, uint32_t stream, uint64_t launches);
  void plan();
  // The least time that the GPU needs for the launches since the last call, as far as it is known.
  int64_t take_queued_work_ns();

 private:
  struct StratumStats {
    // Both fade, so their ratio is the recent rate.
    double launches = 0;
    double span_ns = 0;
    double mean_ns = 0;
    double mean_square = 0;
    double idle_share = 0;
    double cost_ns = 0;
    uint64_t readings = 0;
    uint64_t launches_since_estimate = 0;
  };

  // Unknown until the kernel has a reading after its first.
  std::optional<double> likely_ns(const Stratum& stratum, const StratumStats& stats) const;
  void decay_stats(double elapsed_ns);

  Sampler& sampler_;
  double max_overhead_;
  int64_t max_credit_ns_;
  std::unordered_map<Stratum*, StratumStats> stats_;
  std::unordered_map<uint32_t, std::optional<double>> latest_by_kernel_ns_;
  std::map<uint32_t, std::set<uint32_t>> streams_;  // by device, since the last estimate
  int64_t active_ns_ = 0;
  int64_t planned_at_ns_ = 0;
  double earned_ns_ = 0;             // since the last plan
  bool has_unread_stratum_ = false;  // among the launches since it last earned for those
  double earning_rate_;
};

}  // namespace gtime
