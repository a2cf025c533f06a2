// When a library is unloaded, the next one may get its addresses: those that it called from, and
// those by which it knew its HIP kernels.

#include <dlfcn.h>

#include <utility>

#include "core/origin.hpp"
#include "core/teardown.hpp"
#include "loader/hook.hpp"
#include "loader/rebind.hpp"
#include "objects/loaded_object.hpp"
#include "process/next_function.hpp"

namespace gtime {
namespace {

constinit NextFunction<int(void*)> next_dlclose("dlclose");

int close_library(void* library) {
  const uint64_t unloads = load_counts().unloads;
  const bool nested = std::exchange(closing_library, true);
  const int failure = next_dlclose.get()(library);
  closing_library = nested;
  if (load_counts().unloads == unloads) return failure;
  for (HookList* const* list = kHookLists; *list != nullptr; ++list) {
    (*list)->routes.forget_callers();
  }
  forget_last_lookup();
  forget_sites();
  OriginFinder::note_library_unload();
  return failure;
}

}  // namespace
}  // namespace gtime

GTIME_EXPORT int dlclose(void* library) noexcept { return gtime::close_library(library); }
