#pragma once

#include "record/schema/schema.hpp"

namespace gtime {

// Past this share of a total, a doubt about its readings is shown in tables.
inline constexpr double kNoticeableShare = 0.1;

// How far the readings of some launches may be from the kernels' own times. The figures are sums
// over the launches that the readings stand for.
struct ReadingDoubts {
  double launches = 0;
  double time_ns = 0;
  double error_ns = 0;       // a bound; it is systematic, so it adds up and does not average out
  double concurrent_ns = 0;  // of the time, what ran beside another stream's kernel

  static ReadingDoubts of(const RowTotals& totals) {
    return {static_cast<double>(totals.times.weight), static_cast<double>(totals.times.sum_ns),
            static_cast<double>(totals.error_ns),
            static_cast<double>(std::min(totals.concurrent_ns, totals.times.sum_ns))};
  }

  void merge(const ReadingDoubts& other) {
    launches += other.launches;
    time_ns += other.time_ns;
    error_ns += other.error_ns;
    concurrent_ns += other.concurrent_ns;
  }

  // For that many launches like these.
  ReadingDoubts scaled_to(uint64_t count) const {
    const double factor = launches > 0 ? static_cast<double>(count) / launches : 0;
    return {factor * launches, factor * time_ns, factor * error_ns, factor * concurrent_ns};
  }

  double concurrent_share() const { return time_ns > 0 ? concurrent_ns / time_ns : 0; }
};

}  // namespace gtime
