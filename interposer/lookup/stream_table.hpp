#pragma once

#include <mutex>
#include <unordered_map>

#include "hang/idle_stream_probe.hpp"
#include "results/id_registry.hpp"
#include "timing/context.hpp"

namespace gtime {

// Gives each of the program's streams an id, a state and a launch history, and each row a state.
// Thread-safe.
class StreamTable {
 public:
  struct Entry {
    StreamLock* lock = nullptr;
    StreamState* state = nullptr;
    LaunchHistory* history = nullptr;
    HostWaits::Stream waits;  // its uid tells it from all other streams of the process
    uint32_t id = 0;          // in the run; 0 past the limit
  };

  StreamTable(IdRegistry& ids, LaunchHistories& histories, IdleStreamProbe& idle_probe)
      : ids_(ids), histories_(histories), idle_probe_(idle_probe) {}

  // Each thread calls this before its first launch on the stream.
  Entry open(Context& context, StreamHandle handle, const StreamInfo& info, int32_t thread_id);
  // Call it before the stream is destroyed.
  void close(StreamHandle handle) { idle_probe_.remove(handle); }
  RowState& state_of_row(uint32_t row);

 private:
  StreamState& state_of(Context& context, const StreamInfo& info, uint32_t id, uint64_t uid);

  IdRegistry& ids_;
  LaunchHistories& histories_;
  IdleStreamProbe& idle_probe_;
  std::mutex mutex_;
  std::unordered_map<uint64_t, StreamState> streams_;
  std::unordered_map<uint32_t, RowState> rows_;
};

}  // namespace gtime
