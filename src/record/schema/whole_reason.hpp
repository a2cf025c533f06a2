#pragma once

#include <cstdint>
#include <string_view>

namespace gtime {

// Why a graph's replays are timed only as a whole, and not kernel by kernel. A run stores the key,
// so readers can show one that is new to them.
enum class WholeReason : uint8_t {
  few_replays,
  setting,
  vendor,
  old_driver,
  profiler,
  blocking_launches,
  not_seen,
  began_late,
  made_earlier,
  memory_nodes,
  conditional_nodes,
  device_updatable,
  device_launch,
  unknown_nodes,
  several_contexts,
  too_large,
  memory_cap,
  device_memory,
  gpu_busy,
  shared_queue,
  programmatic_edges,
  unloaded,
  unknown_update,
  ambiguous_update,
  frequent_updates,
  sampling,
  wrong_records,
  driver_refused,
};

std::string_view key_of(WholeReason reason);
// The key itself if it is unknown.
std::string_view explain_whole(std::string_view key);

}  // namespace gtime
