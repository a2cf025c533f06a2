#pragma once

#include <cstdint>
#include <vector>

namespace gtime {

// A sparse log-linear histogram of nanoseconds. Each power of two has 128 bins, so a quantile is
// within 0.4% of a true sample. The bin edges are part of the run format.
struct Histogram {
  // One word, since a large job has tens of millions.
  class Bin {
   public:
    Bin() = default;
    Bin(uint16_t index, uint64_t weight) : bits_(weight << kIndexBits | index) {}
    bool operator==(const Bin&) const = default;

    uint16_t index() const { return static_cast<uint16_t>(bits_); }
    uint64_t weight() const { return bits_ >> kIndexBits; }
    void add(uint64_t more_weight) { bits_ += more_weight << kIndexBits; }
    uint64_t low_ns() const;
    uint64_t width_ns() const;

   private:
    static constexpr int kIndexBits = 16;
    uint64_t bits_ = 0;
  };
  std::vector<Bin> bins;  // ascending by index

  void add(uint64_t value_ns, uint64_t weight);
  void merge(const Histogram& other);
  // The middle of the first bin at which `fraction` of the weight is reached; 0 when empty.
  uint64_t quantile_ns(double fraction) const;
};

}  // namespace gtime
