#pragma once

// Adds up GPU time over rows, and estimates it for the launches that were not timed.

#include <cmath>
#include <map>
#include <optional>

#include "analysis/load/reading_doubts.hpp"
#include "stats/estimate.hpp"

namespace gtime {

// The readings that a row's untimed launches can be estimated from, best first.
struct ReadingSources {
  const Distribution& row;
  const Distribution& same_shape;   // of the kernel, on any stream and in any process
  const Distribution& rare_shapes;  // of the kernel: those with few readings
  const Distribution& kernel;
  // Within a graph, for the same shape: null if there is no sample. The view's readings exceed
  // these by `offset_ns`.
  const SampleMeans* samples = nullptr;
  double offset_ns = 0;
};

// The GPU time of some rows: what was timed, and an estimate for what was sampled out or lost.
class TimeTotal {
 public:
  // With fewer readings in a row, the same kernel and shape on other streams tell more.
  static constexpr uint64_t kEnoughOwnReadings = 3;

  // The sources must outlive this.
  void add_row(const ReadingSources& sources, const ReasonCounts& untimed);

  // Those of the readings that some of the launches rest on, scaled to those launches.
  void add_doubts(const ReadingDoubts& doubts) { doubts_.merge(doubts); }

  // For some of a graph's `all_launches`, if `error_ns` of its time may be any kernel's. Once this
  // total has them all, `whole_error_ns` is left.
  void add_graph_error(const Kernel* graph, uint64_t launches, uint64_t all_launches,
                       double error_ns, double whole_error_ns);

  // For when the readings are known to be unlike the launches that they stand for.
  void drop_interval() { all_by_chance_ = false; }

  // For when there may be more launches than were counted.
  void mark_lower_bound() { lower_bound_ = true; }

  // For launches whose readings are those of another range or site. The interval goes if they are
  // more than a tenth.
  void borrow(uint64_t launches) { borrowed_ += launches; }

  // The launches that the total covers.
  uint64_t launches() const { return launches_; }
  bool is_estimated() const { return is_estimated_; }
  // Whether it leaves out launches for which there is nothing to estimate from.
  bool is_lower_bound() const { return lower_bound_; }

  struct Value {
    double total_ns = 0;
    // The estimate's part of the interval: unknown after one reading, or a loss not by chance. It
    // is all that counts between totals that were read alike, in which the readings' error cancels.
    std::optional<double> sampling_ns;
    double reading_error_ns = 0;
    double concurrent_ns = 0;

    // Half the width of the 95% interval.
    std::optional<double> ci95_ns() const {
      if (!sampling_ns) return std::nullopt;
      return std::hypot(*sampling_ns, reading_error_ns);
    }
  };
  Value value() const;

 private:
  struct Untimed {
    uint64_t sampled_out = 0;
    uint64_t lost = 0;
    uint64_t unlike = 0;
    uint64_t replayed = 0;
    const SampleMeans* samples = nullptr;
    double offset_ns = 0;
  };

  struct GraphError {
    uint64_t launches = 0;
    double error_ns = 0;
  };

  double timed_ns_ = 0;
  uint64_t launches_ = 0;
  uint64_t borrowed_ = 0;
  // Rows that share a sample share its error, so they are estimated together.
  std::map<const Distribution*, Untimed> untimed_;
  std::map<const Kernel*, GraphError> graph_errors_;
  Estimate from_own_rows_;
  ReadingDoubts doubts_;
  bool is_estimated_ = false;
  bool all_by_chance_ = true;
  bool lower_bound_ = false;
};

}  // namespace gtime
