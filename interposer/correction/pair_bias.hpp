#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

namespace gtime {

// Takes the host's bias out of the readings of event pairs on an idle stream. A few launches of
// each row are gated, which keeps the host out of their readings, and the pairs are shifted so that
// their mean agrees with those.
class PairBias {
 public:
  struct Corrected {
    int64_t duration_ns = 0;
    int64_t error_ns = 0;
  };

  // Each counts, whichever marker ended it: that depends on the launch's place in the program, and
  // so may its length.
  void add_gated(uint32_t row, int64_t duration_ns);
  // `is_upper_bound`: the kernel had ended before the host recorded the stop event. No value until
  // some row has had both kinds of reading.
  std::optional<Corrected> correct(uint32_t row, int64_t duration_ns, bool is_upper_bound);

 private:
  struct RecentMean {
    // Of about the latest `memory` values.
    void add(double value, double memory);
    double squared_error() const;

    double mean = 0;
    double variance = 0;
    double count = 0;
  };
  struct RowMeans {
    RecentMean gated;
    RecentMean pairs;
    RecentMean upper_bounds;  // their share of the pairs
  };

  std::unordered_map<uint32_t, RowMeans> rows_;
  RecentMean usual_shift_;  // over all rows, for those whose own is uncertain
};

}  // namespace gtime
