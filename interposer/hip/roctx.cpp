// ROCTx ranges. Both of AMD's libraries for them export these functions, which are hooked as the
// runtime's are.

#include <cstring>

#include "base/guards.hpp"
#include "hip/hooks.hpp"
#include "hooks/entries.hpp"
#include "hooks/handlers.hpp"
#include "ranges/open_ranges.hpp"

// clang-format off
#define GTIME_ROCTX_HOOKS(X) \
  X(roctxRangePushA,     on_push,           int,      (const char* label), (label)) \
  X(roctxRangePop,       on_pop,            int,      (), ()) \
  X(roctxRangeStartA,    on_start,          uint64_t, (const char* label), (label)) \
  X(roctxRangeStop,      on_stop,           void,     (uint64_t id), (id)) \
  X(roctxProfilerResume, on_profiler_start, int,      (uint64_t thread), (thread)) \
  X(roctxProfilerPause,  on_profiler_stop,  int,      (uint64_t thread), (thread))
// clang-format on

namespace gtime::hip {
namespace {

struct Roctx {
  static constexpr VendorLibrary kLibrary{"libroctx64", "roctxMarkA", "librocprofiler-sdk-roctx"};
  static constexpr int kNoLibrary = -1;
};

constexpr RangeScope kScope = &Roctx::kLibrary;

RangeLabel label_of(const char* text) {
  return {"", text != nullptr ? std::string_view(text, strnlen(text, kMaxLabelBytes + 1)) : ""};
}

// One of these libraries, or another tool, may call the next through its export.
constexpr auto on_push = [](auto real, const char* text) {
  if (!inside_hook) push_range(kScope, label_of(text));
  return call_without_hooks([&] { return real(text); });
};

constexpr auto on_pop = [](auto real) {
  if (!inside_hook) pop_range(kScope);
  return call_without_hooks(real);
};

constexpr auto on_start = [](auto real, const char* text) {
  const uint64_t id = call_without_hooks([&] { return real(text); });
  if (!inside_hook) start_range(kScope, id, label_of(text), RangeReach::other_threads_too);
  return id;
};

constexpr auto on_stop = [](auto real, uint64_t id) {
  end_range(kScope, id);
  real(id);
};

#define GTIME_NAME(name, ...) name,
enum class MarkerId : size_t { GTIME_ROCTX_HOOKS(GTIME_NAME) count };

#define GTIME_MARKER_ENTRIES(name, handler, Result, parameters, arguments) \
  using name##_entries =                                                   \
      Entries<Roctx, roctx_hook_list, MarkerId::name, Result parameters, handler>;
GTIME_ROCTX_HOOKS(GTIME_MARKER_ENTRIES)

#define GTIME_HOOK(name, ...) Hook{#name, name##_entries::wrapper},
constinit std::array<Hook, static_cast<size_t>(MarkerId::count)> marker_hooks = {
    GTIME_ROCTX_HOOKS(GTIME_HOOK)};

}  // namespace

constinit HookList roctx_hook_list = {.hooks = marker_hooks.data(),
                                      .size = marker_hooks.size(),
                                      .library = Roctx::kLibrary,
                                      .launches = false};

#define GTIME_MARKER_EXPORT(name, handler, Result, parameters, arguments) \
  GTIME_EXPORT Result name parameters { return name##_entries::linked arguments; }
GTIME_ROCTX_HOOKS(GTIME_MARKER_EXPORT)

}  // namespace gtime::hip
