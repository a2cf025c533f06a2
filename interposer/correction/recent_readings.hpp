#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

namespace gtime {

// The latest readings of a cost that a slow host or other work can only lengthen, so that those
// near the least are the true ones.
class RecentReadings {
 public:
  static constexpr size_t kCapacity = 32;

  void add(int64_t ns) { readings_ns_[count_++ % kCapacity] = ns; }
  uint64_t count() const { return count_; }

  // These need a reading.
  int64_t least_ns() const { return std::ranges::min(window()); }
  int64_t median_ns() const {
    std::array<int64_t, kCapacity> copy = readings_ns_;
    const std::span<int64_t> readings = std::span(copy).first(window().size());
    const auto middle = readings.begin() + (std::ssize(readings) - 1) / 2;
    std::ranges::nth_element(readings, middle);
    return *middle;
  }
  int64_t mean_near_least_ns(int64_t within_ns) const {
    const int64_t limit_ns = least_ns() + within_ns;
    int64_t sum_ns = 0;
    int64_t count = 0;
    for (const int64_t ns : window()) {
      if (ns > limit_ns) continue;
      sum_ns += ns;
      ++count;
    }
    return sum_ns / std::max<int64_t>(1, count);
  }

 private:
  std::span<const int64_t> window() const {
    return std::span(readings_ns_).first(std::min<size_t>(count_, kCapacity));
  }

  std::array<int64_t, kCapacity> readings_ns_{};
  uint64_t count_ = 0;
};

}  // namespace gtime
