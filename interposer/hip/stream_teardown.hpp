#pragma once

// Keeps a stream alive until its completion handlers have run.
//
// ROCm 7.2 frees a stream, and 6.4 those of a graph's branches, whatever handlers they have left.
// Under a tracer those then crash. gtime's own wait for the device gives any stream a handler, so
// none is made while a stream may end.

#include <link.h>

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "hip_abi/api.hpp"

namespace gtime::hip {

// Of one runtime that has gtime's tracer. Thread-safe.
class StreamTeardown {
 public:
  static constexpr bool is_needed_for_graphs_on(int version) { return version >= version_of(6, 4); }
  static constexpr bool is_needed_for_streams_on(int version) {
    return version >= version_of(7, 0);
  }
  // A graph's end takes its branches' records with it. Seen on 6.4, and assumed for 7.0.
  static constexpr bool drops_branches_on(int version) {
    return version >= version_of(6, 4) && version < version_of(7, 1);
  }

  // Once for each runtime, with an index of its own.
  static void wrap_imports(const link_map& runtime, size_t index);

  // Makes `wait` for a device that was just seen idle. False if that is not safe now.
  bool wait_for(int device, const std::function<void()>& wait);
  // Makes `destroy`, the program's call that ends streams.
  void destroy(const std::function<void()>& destroy);
  // Within that, for a graph with branches. `flushed` is a device that has no replay of it left.
  void note_graph(std::optional<int> flushed);
  // For a thread that uses its default stream, which ends with it.
  static void guard_thread_exit();

 private:
  std::atomic<int> waits_ = 0;
  std::atomic<int> destroys_ = 0;
  std::mutex mutex_;
  bool has_destroyed_graph_ = false;
  std::map<int, int64_t> idle_ns_;  // when each device was first seen idle since then
};

}  // namespace gtime::hip
