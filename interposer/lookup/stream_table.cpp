#include "lookup/stream_table.hpp"

namespace gtime {

StreamTable::Entry StreamTable::open(Context& context, StreamHandle handle, const StreamInfo& info,
                                     int32_t thread_id) {
  // Old drivers give the default streams no ids.
  const uint64_t uid =
      (context.serial * 4 + static_cast<uint64_t>(info.kind)) * 0x9E3779B97F4A7C15 +
      (info.kind == StreamKind::per_thread ? thread_id : info.driver_id);
  const uint32_t id = ids_.stream(
      uid, {.device = context.info.device.id, .kind = info.kind, .driver_id = info.driver_id});
  // The budget will know better once it has seen which of them are busy.
  if (id > context.newest_stream && id > context.newest_stream.exchange(id) &&
      ++context.streams == context.info.queues + 1) {
    sampler_.has_new_oversubscription = true;
  }
  StreamLock& lock =
      info.shares_order ? context.stream_lock : locks_[(id != 0 ? id : uid) % locks_.size()];
  lock.join(thread_id);
  LaunchHistory& history = histories_.open(id, context.serial);
  if (idle_probe_ != nullptr && id != 0 && info.kind != StreamKind::per_thread)
    idle_probe_->add(handle, history);
  return {&lock, &history, uid, id};
}

}  // namespace gtime
