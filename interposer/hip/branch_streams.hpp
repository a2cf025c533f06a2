#pragma once

// Keeps gtime's waits for the device apart from the end of a graph with branches.
//
// Such a wait gives each stream of those branches a completion handler, and returns before that has
// run. ROCm 6.4 frees the streams with the graph, whatever they still hold: the records are lost,
// and the handler crashes. A graph that is destroyed during a replay ends only after that.

#include <link.h>

#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "hip_abi/api.hpp"

namespace gtime::hip {

// Of one runtime. Thread-safe.
class BranchStreams {
 public:
  static constexpr bool end_abruptly_on(int version) {
    return version >= version_of(6, 4) && version < version_of(7, 1);
  }
  // Once for each such runtime, with an index of its own.
  static void wrap_import_of(const link_map& runtime, size_t index);

  // Makes `wait` for a device that was just seen idle. False if that is not safe now.
  bool wait_for(int device, const std::function<void()>& wait);
  // Makes `destroy`, the program's call. `flush` comes first, and gives the device if it has waited
  // for it.
  void destroy_graph(const std::function<std::optional<int>()>& flush,
                     const std::function<void()>& destroy);

 private:
  std::recursive_timed_mutex mutex_;
  bool was_any_destroyed_ = false;
  std::map<int, int64_t> idle_ns_;  // when each device was first seen idle since then
};

}  // namespace gtime::hip
