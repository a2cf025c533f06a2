#pragma once

#include <atomic>
#include <cstdint>

namespace gtime {

// A group of launches that are sampled at one rate: those of one kernel, shape and stream.
struct Stratum {
  std::atomic<uint32_t> one_in = 1;
  std::atomic<uint32_t> chosen = 0;   // to be timed, before the budget first set its rate
  std::atomic<bool> planned = false;  // the budget sets its rate
  std::atomic<bool> needs_warm_up_event = true;  // a cold record call would show in its time
  std::atomic<int64_t> cost_ns = 0;              // of timing one launch; 0 until one has been read
  uint32_t kernel = 0;
  uint32_t device = 0;
};

}  // namespace gtime
