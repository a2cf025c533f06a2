#pragma once

// Keeps a stream's markers to the few places that a launch queue of the usual size has to spare.
// Any kernel may be waiting for the host, which may first queue a thousand launches behind it.

#include <mutex>

#include "vendor/vendor.hpp"

namespace gtime {

// Of one stream. Thread-safe.
class QueuedMarkers {
 public:
  // A queue has 1,021 places, and the kernel that waits takes one.
  static constexpr int32_t kSparePlaces = 20;

  // Whether so many more fit, which must be at most kSparePlaces.
  bool has_room(int32_t places, Vendor& vendor);
  // `end` fires after them. If it is used again, they have run.
  void add(int32_t places, EventHandle end);

 private:
  // One query frees several launches' places.
  struct Batch {
    int32_t places = 0;
    EventHandle end = nullptr;
  };

  std::mutex mutex_;
  Batch older_;
  Batch newer_;
};

}  // namespace gtime
