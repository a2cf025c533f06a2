#pragma once

#include "export/timeline.hpp"

namespace gtime {

// Turns the ranges that a track's launches were made in into properly nested slices.
class RangeNest {
 public:
  RangeNest(TimelineSink& sink, const Track& track) : sink_(sink), track_(track) {}

  // Call it before the launch itself goes on the track.
  void add(const TimedLaunch& launch, int64_t start_ns, int64_t end_ns);
  void close_from(size_t depth);

 private:
  struct Open {
    RangeSlice slice;
    int32_t thread = 0;
    RangeVisits visits;
  };

  TimelineSink& sink_;
  const Track& track_;
  std::vector<Open> open_;
  int64_t end_ns_ = 0;
};

}  // namespace gtime
