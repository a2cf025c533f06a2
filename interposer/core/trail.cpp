#include "core/trail.hpp"

namespace gtime {

void Trail::take_back(uint64_t position) {
  kernels_[(position - 1) & mask_].store(0, std::memory_order_relaxed);
  launched_.compare_exchange_strong(position, position - 1);
}

uint16_t Trail::kernel_at(uint64_t position) const {
  const bool is_kept = position > 0 && launched() - position <= mask_;
  return is_kept ? kernels_[(position - 1) & mask_].load(std::memory_order_relaxed) : 0;
}

uint64_t Trail::widen(uint32_t position) const {
  const uint64_t latest = launched();
  return latest - std::min<uint64_t>(latest, static_cast<uint32_t>(latest) - position);
}

void Trail::note_finished(uint64_t position) {
  if (position >= pending) pending = 0;
  if (position <= finished) return;
  if (const uint16_t kernel = kernel_at(position)) finished_kernel = kernel;
  finished = position;
}

void Trail::note_unfinished(uint64_t timed_position, Incident::Front timed_front) {
  // A launch that was still in its call can be missed by a look at its stream.
  if (timed_position > 0 && finished >= timed_position) finished = timed_position - 1;
  front = timed_front;
  pending = timed_position;
  ++sightings;
}

Trails::~Trails() {
  for (Trail* trail : by_stream_) delete trail;
}

Trail& Trails::open(uint32_t stream, uint64_t context_serial) {
  // A driver queues about a thousand launches. A program with many streams puts few on each.
  constexpr uint32_t kLongTrails = 128;
  const std::lock_guard lock(mutex_);
  std::atomic<Trail*>& trail = by_stream_.at(stream);
  if (trail == nullptr)
    trail = new Trail(stream, context_serial, stream <= kLongTrails ? 2048 : 64);
  last_stream_ = std::max<uint32_t>(last_stream_, stream);
  return *trail;
}

}  // namespace gtime
