#include "markers/queued_markers.hpp"

#include <algorithm>
#include <utility>

#include "vendor/generation.hpp"

namespace gtime {
namespace {

// In a small queue the rest are then behind it, so it has usually run by the time that they need
// its places.
constexpr int32_t kFewestBatchPlaces = 6;

}  // namespace

bool QueuedMarkers::has_run(const Batch& batch, Vendor& vendor) const {
  if (static_cast<int32_t>(read_position_.load(kRelaxed) - batch.position) >= 0) return true;
  Progress progress = Progress::pending;
  // It may be in use again by now, in a capture that another thread began, which a query would
  // spoil.
  Generation::run_if_no_seen_capture([&] {
    const RelaxedCaptureMode relaxed(vendor);
    progress = vendor.query(batch.end);
  });
  return progress == Progress::finished;
}

bool QueuedMarkers::try_lock(Queue queue) {
  if (is_locked_.exchange(true, std::memory_order_acquire)) return false;
  // Another context's events may have ended with it.
  if (std::exchange(context_, queue.context) != queue.context) places_ = count_ = 0;
  return true;
}

bool QueuedMarkers::has_room(int32_t places, Queue queue, Vendor& vendor) {
  const auto fit = [&] { return places_.load(kRelaxed) + places <= queue.spare_places; };
  if (fit() || !try_lock(queue)) return fit();
  while (!fit() && count_ > 0 && has_run(batches_[0], vendor)) {
    places_ -= batches_[0].places;
    std::shift_left(batches_.begin(), batches_.begin() + count_--, 1);
  }
  unlock();
  return fit();
}

void QueuedMarkers::add(int32_t places, Queue queue, uint32_t position, EventHandle end) {
  if (!try_lock(queue)) return;
  const int32_t full = std::max(kFewestBatchPlaces, queue.spare_places / kBatches);
  if (count_ == 0 || (count_ < kBatches && batches_[count_ - 1].places >= full))
    batches_[count_++] = {};
  batches_[count_ - 1] = {batches_[count_ - 1].places + places, position, end};
  places_.store(places_.load(kRelaxed) + places, kRelaxed);
  unlock();
}

}  // namespace gtime
