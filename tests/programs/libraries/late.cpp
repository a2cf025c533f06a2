// Needs early.cpp, and imports what the shim exports.

#include <cuda.h>
#include <dlfcn.h>

extern "C" int early_is_ready();

namespace {

int early_was_ready = 0;

__attribute__((constructor)) void check_order() { early_was_ready = early_is_ready(); }

}  // namespace

extern "C" int order_was_right() { return early_was_ready; }

extern "C" void* use_hooked_names(void* library) {
  cuGraphLaunch(nullptr, nullptr);
  return dlsym(library, "puts");
}
