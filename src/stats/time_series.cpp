#include "stats/time_series.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace gtime {
namespace {

constexpr uint64_t kAgePerSpan = 4;

uint64_t end_of(const TimeSeries::Bucket& bucket) { return bucket.start_s + bucket.span_s; }

}  // namespace

void TimeSeries::add(Bucket bucket) {
  const auto first = std::ranges::upper_bound(buckets, bucket.start_s, {}, end_of);
  auto last = first;
  for (; last != buckets.end() && last->start_s < end_of(bucket); ++last) {
    bucket.start_s = std::min(bucket.start_s, last->start_s);
    bucket.span_s = std::max(bucket.span_s, last->span_s);
    bucket.launches += last->launches;
    bucket.weight += last->weight;
    bucket.sum_ns += last->sum_ns;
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
