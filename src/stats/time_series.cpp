#include "stats/time_series.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace gtime {
namespace {

constexpr uint64_t kAgePerSpan = 4;

}  // namespace

void TimeSeries::Bucket::add_counts(const Bucket& other) {
  launches += other.launches;
  weight += other.weight;
  sum_ns += other.sum_ns;
  timed += other.timed;
  excluded += other.excluded;
  bytes += other.bytes;
}

void TimeSeries::add(Bucket bucket) {
  const auto first = std::ranges::upper_bound(buckets, bucket.start_s, {}, &Bucket::end_s);
  auto last = first;
  for (; last != buckets.end() && last->start_s < bucket.end_s(); ++last) {
    bucket.start_s = std::min(bucket.start_s, last->start_s);
    bucket.span_s = std::max(bucket.span_s, last->span_s);
    bucket.add_counts(*last);
  }
  buckets.insert(buckets.erase(first, last), bucket);
}

void TimeSeries::merge(const TimeSeries& other) {
  for (const Bucket& bucket : other.buckets) add(bucket);
}

void TimeSeries::coarsen(uint64_t now_s) {
  for (Bucket bucket : std::exchange(buckets, {})) {
    const uint64_t age_s = now_s - std::min(now_s, bucket.start_s);
    bucket.span_s = std::max(bucket.span_s, std::bit_floor(age_s / kAgePerSpan));
    bucket.start_s -= bucket.start_s % bucket.span_s;
    add(bucket);
  }
}

}  // namespace gtime
