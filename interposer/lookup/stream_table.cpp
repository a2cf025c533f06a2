#include "lookup/stream_table.hpp"

#include <algorithm>

#include "startup/attachment.hpp"
#include "vendor/created_streams.hpp"

namespace gtime {

StreamTable::Entry StreamTable::open(Context& context, StreamHandle handle, const StreamInfo& info,
                                     int32_t thread_id) {
  // Old drivers give the default streams no ids.
  const uint64_t uid =
      (context.serial * 4 + static_cast<uint64_t>(info.kind)) * 0x9E3779B97F4A7C15 +
      (info.kind == StreamKind::per_thread ? thread_id : info.driver_id);
  const uint32_t id =
      ids_.stream(uid, {.device = context.info.device.id,
                        .kind = info.kind,
                        .driver_id = info.driver_id,
                        .multiprocessors = std::min(info.multiprocessors.value_or(UINT32_MAX),
                                                    context.info.multiprocessors)});
  StreamState& state = state_of(context, info, id, uid);
  StreamLock& lock = info.shares_order ? context.stream_lock : state.lock;
  lock.join(thread_id);
  LaunchHistory& history = histories_.open(id, context.serial);
  if (current_settings().hang_after_ns && id != 0 && info.kind != StreamKind::per_thread)
    idle_probe_.add(handle, history);
  return {&lock, &state, &history, {uid, info.kind == StreamKind::legacy, info.is_blocking}, id};
}

StreamState& StreamTable::state_of(Context& context, const StreamInfo& info, uint32_t id,
                                   uint64_t uid) {
  // Streams past the limit share these. They are numbered consecutively, so two that are alive do
  // only among over a thousand.
  constexpr uint64_t kSharedStates = 1024;
  const uint64_t key = id != 0 ? id : uint64_t{context.info.device.id} << 32 | uid % kSharedStates;
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = streams_.try_emplace(key, context.queues);
  // No call creates these.
  if (is_new && info.kind == StreamKind::per_thread) CreatedStreams::add();
  return entry->second;
}

RowState& StreamTable::state_of_row(uint32_t row) {
  const std::lock_guard lock(mutex_);
  return rows_[row];
}

}  // namespace gtime
