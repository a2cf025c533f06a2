// Decides what each call of dlsym gets. In every route the program's own lookup comes last, so
// that dlerror tells of that one.

#include <dlfcn.h>

#include "loader/hook.hpp"
#include "loader/link_chain.hpp"
#include "loader/real_symbols.hpp"
#include "loader/rebind.hpp"

namespace gtime {
namespace {

void* look_up_as_shim(void* handle, const char* name) {
  void* found = next_dlsym()(handle, name);
  return wrap(*find_hook(name), found);
}

// Fails as it would have without the shim's export of the name.
void* look_up_past_shim(void* /*handle*/, const char* name) {
  return look_up_as_shim(RTLD_NEXT, name);
}

void* look_up_and_wrap(void* handle, const char* name) {
  if (const auto own = find_hook(name)->found_in_shim; own != nullptr && handle == shim_link()) {
    return own();
  }
  void* found = next_dlsym()(handle, name);
  // The handle from dlopen(NULL) searches the shim too.
  return is_in_shim(found) ? look_up_past_shim(handle, name) : wrap(*find_hook(name), found);
}

// Whether the caller, if it was opened with RTLD_DEEPBIND, would find what the export leads to.
bool may_find_past_shim(const char* name, const void* caller) {
  const LoadedCopies copies(list_of(*find_hook(name)).library);
  return copies.size() == 1 && is_in_shim(find_symbol(RTLD_DEFAULT, name)) &&
         copies.if_within(find_symbol_from(caller, name)) != nullptr;
}

// Whether a search of the caller's scope would end at an export with nothing behind it.
bool would_find_only_shim(void* handle, const char* name, const void* caller) {
  if (find_next_symbol(name) != nullptr) return false;
  if (handle == RTLD_NEXT) return is_in_main_program(caller);
  return is_in_shim(find_symbol(RTLD_DEFAULT, name)) && find_symbol_from(caller, name) == nullptr;
}

}  // namespace

// Sanitizers call this before they have started: until the shim has, no lock and no allocation.
extern "C" DlsymFunction gtime_route_dlsym(void* handle, const char* name, const void* caller) {
  const bool is_library = handle != RTLD_DEFAULT && handle != RTLD_NEXT;
  if (is_library) rebind_before_lookup_in(handle);
  if (find_hook(name) == nullptr) {
    note_unhooked_lookup(name);
    return next_dlsym();
  }
  if (is_library) return look_up_and_wrap;
  if (handle == RTLD_DEFAULT && may_find_past_shim(name, caller)) return look_up_as_shim;
  return would_find_only_shim(handle, name, caller) ? look_up_past_shim : next_dlsym();
}

}  // namespace gtime
