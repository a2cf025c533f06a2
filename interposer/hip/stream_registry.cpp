#include "hip/stream_registry.hpp"

#include "config/settings.hpp"
#include "hip_abi/api.hpp"
#include "startup/startup.hpp"
#include "vendor/generation.hpp"

namespace gtime::hip {
namespace {

long hardware_queues() {
  constexpr long kDefaultQueues = 4;
  const long asked = number_in_environment(kHipQueuesVariable);
  return asked > 0 ? asked : kDefaultQueues;
}

}  // namespace

uint64_t StreamRegistry::add(const void* stream, int device, bool is_blocking) {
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

void StreamRegistry::count_this_threads_stream(int device) {
  devices_[device].has_per_thread_streams = true;
  // It counts for good, since its end is not seen.
  static constinit thread_local uint64_t counted_devices = 0;
  const uint64_t bit = uint64_t{1} << device % 64;
  if ((counted_devices & bit) != 0) return;
  counted_devices |= bit;
  count_new_stream(device);
}

void StreamRegistry::count_new_stream(int device) {
  Device& counts = devices_[device];
  // Two streams that were given one queue keep it after the others are gone.
  if (++counts.streams <= hardware_queues() || counts.may_share_queues) return;
  counts.may_share_queues = true;
  Generation::invalidate_handles();
}

void StreamRegistry::remove(const void* stream) noexcept {
  const std::lock_guard lock(mutex_);
  const auto known = streams_.find(stream);
  if (known == streams_.end()) return;
  if (const auto device = devices_.find(known->second.device); device != devices_.end()) {
    --device->second.streams;
  }
  streams_.erase(known);
}

void StreamRegistry::remove_all(int device) noexcept {
  const std::lock_guard lock(mutex_);
  std::erase_if(streams_, [&](const auto& entry) { return entry.second.device == device; });
  devices_.erase(device);
}

std::vector<void*> StreamRegistry::handles(int device) {
  const std::lock_guard lock(mutex_);
  std::vector<void*> handles;
  for (const auto& [handle, stream] : streams_) {
    if (stream.device == device) handles.push_back(const_cast<void*>(handle));
  }
  if (devices_[device].has_launched_on_null) handles.push_back(nullptr);
  return handles;
}

bool StreamRegistry::has_per_thread_streams(int device) {
  const std::lock_guard lock(mutex_);
  return devices_[device].has_per_thread_streams;
}

bool StreamRegistry::shares_order(const void* stream, int device) {
  const std::lock_guard lock(mutex_);
  if (reinterpret_cast<uintptr_t>(stream) == kPerThreadStream) count_this_threads_stream(device);
  Device& state = devices_[device];
  const auto known = streams_.find(stream);
  if (known != streams_.end() && !known->second.is_blocking) return state.may_share_queues;
  const bool ordered_before = state.orders_blocking_streams();
  (stream == nullptr ? state.has_launched_on_null : state.has_launched_on_blocking) = true;
  if (state.orders_blocking_streams() && !ordered_before) Generation::invalidate_handles();
  return state.may_share_queues || state.orders_blocking_streams();
}

}  // namespace gtime::hip
