#pragma once

#include <array>

#include "hang/idle_stream_probe.hpp"
#include "results/id_registry.hpp"
#include "sampling/sampler.hpp"
#include "timing/context.hpp"

namespace gtime {

// Gives each of the program's streams an id, a lock and a launch history. Thread-safe.
class StreamTable {
 public:
  struct Entry {
    StreamLock* lock = nullptr;
    LaunchHistory* history = nullptr;
    uint64_t uid = 0;  // tells it from all other streams of the process
    uint32_t id = 0;   // in the run; 0 past the limit
  };

  // `idle_probe` is null without --hang-after.
  StreamTable(IdRegistry& ids, LaunchHistories& histories, IdleStreamProbe* idle_probe,
              Sampler& sampler)
      : ids_(ids), histories_(histories), idle_probe_(idle_probe), sampler_(sampler) {}

  // Each thread calls this before its first launch on the stream.
  Entry open(Context& context, StreamHandle handle, const StreamInfo& info, int32_t thread_id);
  // Call it before the stream is destroyed.
  void close(StreamHandle handle) {
    if (idle_probe_ != nullptr) idle_probe_->remove(handle);
  }

 private:
  IdRegistry& ids_;
  LaunchHistories& histories_;
  IdleStreamProbe* const idle_probe_;
  Sampler& sampler_;
  // Streams are numbered consecutively, so two share a lock only among over a thousand.
  std::array<StreamLock, 1024> locks_;
};

}  // namespace gtime
