#include "ranges/window.hpp"

#include <algorithm>

#include "os/host.hpp"
#include "ranges/origin_changes.hpp"

namespace gtime {

Window::State Window::now(const Settings& settings, int64_t run_started_unix_ns, bool is_paused) {
  if (is_paused) return {.is_open = false, .is_paused = true};
  const int64_t profiler_ns = settings.profiler_api ? started_unix_ns_.load() : 0;
  if (settings.profiler_api && profiler_ns == 0) return {.is_open = false};
  if (!settings.counts_from_start()) return {};
  const int64_t opens_ns = std::max(run_started_unix_ns + settings.delay_ns, profiler_ns);
  const int64_t now_ns = unix_now_ns();
  if (now_ns < opens_ns) return {.is_open = false, .may_change_with_time = true};
  if (!settings.record_for_ns) return {};
  const bool is_open = now_ns - opens_ns < *settings.record_for_ns;
  return {.is_open = is_open, .may_change_with_time = is_open, .has_ended = !is_open};
}

void Window::set_paused(bool paused) {
  if (paused_.exchange(paused) != paused) OriginChanges::note_in_process();
}

void Window::start_profiler() noexcept {
  int64_t stopped = 0;
  if (started_unix_ns_.compare_exchange_strong(stopped, unix_now_ns())) ++starts_;
  OriginChanges::note_in_process();
}

void Window::stop_profiler() noexcept {
  started_unix_ns_ = 0;
  OriginChanges::note_in_process();
}

}  // namespace gtime
