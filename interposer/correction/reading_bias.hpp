#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

namespace gtime {

// Takes out a bias that a row's readings share. A few of its launches are marked in a dearer way
// that has none, and the other readings are shifted so that their mean agrees with those
// references.
class ReadingBias {
 public:
  struct Corrected {
    int64_t duration_ns = 0;
    int64_t error_ns = 0;
  };

  // The shifts that the bias can explain.
  ReadingBias(double least_shift_ns, double most_shift_ns)
      : least_shift_ns_(least_shift_ns), most_shift_ns_(most_shift_ns) {}

  void add_reference(uint32_t row, int64_t duration_ns);
  // `is_upper_bound`: the kernel had ended before the host recorded the stop event. No value until
  // some row has had both kinds of reading.
  std::optional<Corrected> correct(uint32_t row, int64_t duration_ns, bool is_upper_bound);
  // For a reading that its row's references say nothing of.
  std::optional<Corrected> correct_as_usual(int64_t duration_ns) const;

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
    RecentMean references;
    RecentMean readings;
    RecentMean upper_bounds;  // their share of the readings
  };

  double least_shift_ns_;
  double most_shift_ns_;
  std::unordered_map<uint32_t, RowMeans> rows_;
  RecentMean usual_shift_;  // over all rows, for those whose own is uncertain
};

}  // namespace gtime
