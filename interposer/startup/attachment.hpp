#pragma once

// What `gtime attach` or `gtime.record()` asks of this process at the moment. Only the write thread
// changes it, and then tells the launching threads through OriginChanges.

#include <atomic>
#include <cstdint>

#include "startup/startup.hpp"

namespace gtime {

struct Attachment {
  // Null while there is none. Like all that is published here, they are never freed.
  static constinit inline std::atomic<const Settings*> asked = nullptr;
  static constinit inline std::atomic<int64_t> started_unix_ns = 0;
  static constinit inline std::atomic<bool> is_paused = false;
  // Marks the rows of its launches; see results/row_tag.hpp.
  static constinit inline std::atomic<uint32_t> number = 0;

  // Those by which launches are timed, if they are not the process's own.
  static constinit inline std::atomic<const Settings*> in_force = nullptr;
  // With the process's own run.
  static constinit inline std::atomic<bool> shares_settings = false;
  // Counts the beginnings and ends, at which whatever was worked out from settings is outdated.
  static constinit inline std::atomic<uint32_t> changes = 0;
};

inline const Settings& current_settings() {
  const Settings* settings = Attachment::in_force.load(std::memory_order_acquire);
  return settings != nullptr ? *settings : startup().settings;
}

}  // namespace gtime
