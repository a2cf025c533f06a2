// What <gtime/timer.hpp> calls where the shim is loaded. Programs are built against these two, so
// they never change.

#include "ranges/open_ranges.hpp"

namespace {

constexpr char kScope = 0;

}  // namespace

extern "C" [[gnu::visibility("default")]] uint64_t gtime_start_range(const char* label,
                                                                     size_t bytes) noexcept {
  const uint64_t id = gtime::new_range_id();
  gtime::start_range(&kScope, id, {"", {label, bytes}}, gtime::RangeReach::own_thread);
  return id;
}

extern "C" [[gnu::visibility("default")]] void gtime_end_range(uint64_t id) noexcept {
  gtime::end_range(&kScope, id);
}
