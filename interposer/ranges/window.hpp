#pragma once

#include <atomic>
#include <cstdint>

#include "config/settings.hpp"

namespace gtime {

// Decides whether timing is on at this moment, by --delay, --record-for, --profiler-api and `gtime
// pause`. The program can start the profiler before its first launch, so this is no part of the
// session.
class Window {
 public:
  struct State {
    bool is_open = true;
    bool may_change_with_time = false;
    bool is_paused = false;
    bool has_ended = false;  // by --record-for
  };

  static State now(const Settings& settings, int64_t run_started_unix_ns, bool is_paused);

  static void start_profiler() noexcept;
  static void stop_profiler() noexcept;
  static uint32_t profiler_starts() { return starts_; }

  // Of the process's own run. One that has none is always paused.
  static bool is_paused() { return paused_; }
  static void set_paused(bool paused);

 private:
  static constinit inline std::atomic<bool> paused_ = false;
  static constinit inline std::atomic<int64_t> started_unix_ns_ = 0;  // 0 while it is stopped
  static constinit inline std::atomic<uint32_t> starts_ = 0;
};

}  // namespace gtime
