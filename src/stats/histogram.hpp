#pragma once

#include <cstdint>
#include <vector>

namespace gtime {

// A sparse log-linear histogram of nanoseconds. Each power of two has 128 bins, so a quantile is
// within 0.4% of a true sample. The bin edges are part of the run format.
struct Histogram {
  struct Bin {
    uint16_t index = 0;
    uint64_t weight = 0;
    bool operator==(const Bin&) const = default;

    uint64_t low_ns() const;
    uint64_t width_ns() const;
  };
  std::vector<Bin> bins;  // ascending by index

  void add(uint64_t value_ns, uint64_t weight);
  void merge(const Histogram& other);
  // The middle of the first bin at which `fraction` of the weight is reached; 0 when empty.
  uint64_t quantile_ns(double fraction) const;
};

}  // namespace gtime
