#include "markers/queued_markers.hpp"

#include <utility>

#include "vendor/generation.hpp"

namespace gtime {
namespace {

// The rest are then behind it, so it has usually run by the time that they need its places.
constexpr int32_t kBatchPlaces = 6;

bool has_fired(EventHandle event, Vendor& vendor) {
  Progress progress = Progress::pending;
  // It may have been used again in a capture that another thread began, which a query would spoil.
  Generation::run_if_no_capture([&] { progress = vendor.query(event); });
  return progress == Progress::finished;
}

}  // namespace

bool QueuedMarkers::has_room(int32_t places, Vendor& vendor) {
  const std::lock_guard lock(mutex_);
  while (older_.places + newer_.places + places > kSparePlaces) {
    if (older_.places > 0 && !has_fired(older_.end, vendor)) return false;
    older_ = std::exchange(newer_, {});
  }
  return true;
}

void QueuedMarkers::add(int32_t places, EventHandle end) {
  const std::lock_guard lock(mutex_);
  newer_ = {newer_.places + places, end};
  if (older_.places == 0 && newer_.places >= kBatchPlaces) older_ = std::exchange(newer_, {});
}

}  // namespace gtime
