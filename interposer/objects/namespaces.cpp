#include "objects/namespaces.hpp"

#include <dlfcn.h>

#include <atomic>

namespace gtime {
namespace {

constinit std::atomic<bool> another_namespace_used = false;

}  // namespace

void note_namespace_of(void* library) {
  Lmid_t id = LM_ID_BASE;
  dlinfo(library, RTLD_DI_LMID, &id);
  if (id != LM_ID_BASE) another_namespace_used = true;
}

bool has_used_another_namespace() { return another_namespace_used; }

}  // namespace gtime
