// When a library is unloaded, the next one may get its addresses: those that it called from, and
// those by which it knew its HIP kernels.

#include <dlfcn.h>

#include <utility>

#include "core/origin.hpp"
#include "core/teardown.hpp"
#include "loader/hook.hpp"
#include "loader/rebind.hpp"
#include "process/next_function.hpp"

namespace gtime {
namespace {

constinit NextFunction<int(void*)> next_dlclose("dlclose");

// Any call may unload: glibc tells which did only under the lock of dl_iterate_phdr.
int close_library(void* library) {
  const bool nested = std::exchange(closing_library, true);
  const int failure = close_and_forget(library, next_dlclose.get());
  closing_library = nested;
  for (HookList* const* list = kHookLists; *list != nullptr; ++list) {
    (*list)->routes.forget_callers();
  }
  forget_sites();
  OriginFinder::note_library_unload();
  return failure;
}

}  // namespace
}  // namespace gtime

GTIME_EXPORT int dlclose(void* library) noexcept { return gtime::close_library(library); }
