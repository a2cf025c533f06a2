#pragma once

// Under --hang-after, an event now and then on a stream that keeps taking launches of which none is
// timed. Such a stream is never quiet, so asking whether it is idle tells nothing.

#include <unordered_map>

#include "core/context.hpp"
#include "core/launch.hpp"
#include "core/trail.hpp"

namespace gtime {

// For the launching thread, just before a launch that is not timed. It keeps errno.
void place_marker(Vendor& vendor, const Launch& launch, Trail& trail) noexcept;

// The drainer's side.
class Markers {
 public:
  // For a context that is not retired.
  void look(Context& context, const Trails& trails);

 private:
  struct Seen {
    uint64_t launched = 0;
    uint64_t finished = 0;
    EventHandle marker = nullptr;  // offered or recorded
  };

  static void read(Context& context, Trail& trail, Seen& seen);

  std::unordered_map<uint32_t, Seen> seen_;
};

}  // namespace gtime
