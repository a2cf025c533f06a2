#include "hip/stream_book.hpp"

#include "config/settings.hpp"
#include "core/generation.hpp"
#include "core/manners.hpp"
#include "core/teardown.hpp"
#include "hip_abi/api.hpp"

namespace gtime::hip {
namespace {

long hardware_queues() {
  constexpr long kDefaultQueues = 4;
  const long asked = number_in_environment(kHipQueuesVariable);
  return asked > 0 ? asked : kDefaultQueues;
}

}  // namespace

uint64_t StreamBook::add(const void* stream, int device, bool is_blocking) {
  const std::lock_guard lock(mutex_);
  // The default streams go by their handles, and these ids come after them.
  const auto [entry, is_new] =
      streams_.try_emplace(stream, Stream{kPerThreadStream + last_id_ + 1, device, is_blocking});
  if (is_new) {
    ++last_id_;
    count_new_stream(device);
  }
  return entry->second.id;
}

void StreamBook::count_this_threads_stream(int device) {
  // It counts for good, since its end is not seen.
  static constinit thread_local uint64_t counted_devices = 0;
  const uint64_t bit = uint64_t{1} << device % 64;
  if ((counted_devices & bit) != 0) return;
  counted_devices |= bit;
  count_new_stream(device);
}

void StreamBook::count_new_stream(int device) {
  Device& counts = devices_[device];
  // Two streams that were given one queue keep it after the others are gone.
  if (++counts.streams <= hardware_queues() || counts.may_share_queues) return;
  counts.may_share_queues = true;
  forget_sites();
}

void StreamBook::remove(const void* stream) noexcept {
  const std::lock_guard lock(mutex_);
  const auto known = streams_.find(stream);
  if (known == streams_.end()) return;
  if (const auto device = devices_.find(known->second.device); device != devices_.end()) {
    --device->second.streams;
  }
  if (known->second.began_capture) Generation::close_capture();
  streams_.erase(known);
}

void StreamBook::remove_all(int device) noexcept {
  const std::lock_guard lock(mutex_);
  std::erase_if(streams_, [&](const auto& entry) {
    const Stream& stream = entry.second;
    if (stream.device == device && stream.began_capture) Generation::close_capture();
    return stream.device == device;
  });
  devices_.erase(device);
}

void StreamBook::set_capturing(const void* stream, bool capturing) noexcept {
  const std::lock_guard lock(mutex_);
  const auto known = streams_.find(stream);
  if (known != streams_.end()) known->second.began_capture = capturing;
}

bool StreamBook::shares_order(const void* stream, int device) {
  const std::lock_guard lock(mutex_);
  if (reinterpret_cast<uintptr_t>(stream) == kPerThreadStream) count_this_threads_stream(device);
  Device& state = devices_[device];
  const auto known = streams_.find(stream);
  if (known != streams_.end() && !known->second.is_blocking) return state.may_share_queues;
  const bool ordered_before = state.orders_blocking_streams();
  (stream == nullptr ? state.has_launched_on_null : state.has_launched_on_blocking) = true;
  if (state.orders_blocking_streams() && !ordered_before) forget_sites();
  return state.may_share_queues || state.orders_blocking_streams();
}

}  // namespace gtime::hip
