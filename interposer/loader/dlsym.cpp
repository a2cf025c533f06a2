// Decides what each call of dlsym and dlvsym gets. In every route the program's own lookup comes
// last, so that dlerror tells of that one.

#include <dlfcn.h>

#include <string_view>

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
  void* next = is_preloaded() ? nullptr : find_next_symbol(name);
  return next != nullptr ? wrap(*find_hook(name), next) : look_up_as_shim(RTLD_NEXT, name);
}

void* look_up_in_shim(void* /*handle*/, const char* name) {
  return find_hook(name)->found_in_shim();
}

// What a route has found already. Taking the loader's lock has cleared dlerror, as success does.
constinit thread_local void* answer = nullptr;
template <class... Arguments>
void* give_answer(Arguments... /*arguments*/) {
  return answer;
}

void* look_up_and_wrap(void* handle, const char* name) {
  void* found = next_dlsym()(handle, name);
  // The handle from dlopen(NULL) searches the shim too.
  return is_in_shim(found) ? look_up_past_shim(handle, name) : wrap(*find_hook(name), found);
}

// The shim hands out its own handle, and glibc crashes in a search of one that it has not opened.
void open_shim_in_loader() {
  using Dlopen = void* (*)(const char*, int);
  reinterpret_cast<Dlopen>(find_next_symbol("dlopen"))(shim_link()->l_name,
                                                       RTLD_LAZY | RTLD_NOLOAD);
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

// The vendor's function, if that is what RTLD_NEXT finds for a library that comes after the shim.
// One that defines the name is passing on a call which a preloaded shim has seen.
void* find_after_library(const char* name, const void* caller) {
  const link_map* link = library_containing(caller);
  const bool defines_it = link != nullptr && object_of(*link).find_export(name) != 0;
  if (link == nullptr || (defines_it && is_preloaded())) return nullptr;
  void* global = find_next_symbol(name);
  void* own = find_in_library(link, name);
  // A wrapper that was there before the shim.
  if (defines_it && own == global) own = find_in_chain(next_link(link), name);
  while ((link = next_link(link)) != nullptr && link != shim_link()) {
    const auto* found = reinterpret_cast<void*>(object_of(*link).find_export(name));  // NOLINT
    if (found == nullptr || (found != own && (own != nullptr || found != global))) continue;
    const LoadedCopies copies(list_of(*find_hook(name)).library);
    return const_cast<void*>(copies.if_within(found));
  }
  return nullptr;
}

DlsymFunction route_in_callers_scope(void* handle, const char* name, const void* caller) {
  // Or the vendor's function could come first.
  if (!is_preloaded() && (handle == RTLD_DEFAULT || is_in_main_program(caller)) &&
      LoadedCopies(list_of(*find_hook(name)).library).if_within(find_next_symbol(name)) != nullptr)
    return look_up_past_shim;
  if (handle == RTLD_DEFAULT && may_find_past_shim(name, caller)) return look_up_as_shim;
  if (would_find_only_shim(handle, name, caller)) return look_up_past_shim;
  void* found = handle == RTLD_NEXT ? find_after_library(name, caller) : nullptr;
  if (found == nullptr) return next_dlsym();
  answer = wrap(*find_hook(name), found);
  return give_answer;
}

// Null for any but the default version: an older one may take other arguments than the wrapper.
void* find_version(void* handle, const char* name, const char* version, const void* caller) {
  void* found = handle == RTLD_NEXT && !is_in_main_program(caller)
                    ? find_after_library(name, caller)
                    : next_dlvsym()(handle, name, version);
  if (found == nullptr && handle == RTLD_DEFAULT) found = find_symbol_from(caller, name);
  const auto library = object_containing(found);
  return library && library->exports_by_default(name, version) ? found : nullptr;
}

}  // namespace

// Sanitizers call these before they have started: until the shim has, no lock and no allocation.
extern "C" DlsymFunction gtime_route_dlsym(void* handle, const char* name, const void* caller) {
  const Hook* hook = find_hook(name);
  // Without the loader's lock, as for the dlopen that came before.
  if (handle == shim_link()) {
    if (hook != nullptr && hook->found_in_shim != nullptr) return look_up_in_shim;
    // NVTX's extensions, which NCCL uses, each look for an entry of their own.
    answer = nullptr;
    if (std::string_view(name).starts_with("InitializeInjectionNvtx")) return give_answer;
    open_shim_in_loader();
  }
  const bool is_library = handle != RTLD_DEFAULT && handle != RTLD_NEXT;
  if (is_library) rebind_before_lookup_in(handle);
  if (hook == nullptr) {
    note_unhooked_lookup(name);
    return next_dlsym();
  }
  if (is_library) return look_up_and_wrap;
  DlsymFunction route = next_dlsym();
  with_loader_lock([&] { route = route_in_callers_scope(handle, name, caller); });
  return route;
}

// The shim's exports have no version, so this lookup passes them by.
extern "C" DlvsymFunction gtime_route_dlvsym(void* handle, const char* name, const char* version,
                                             const void* caller) {
  if (handle == shim_link()) open_shim_in_loader();
  Hook* hook = find_hook(name);
  if (hook == nullptr) return next_dlvsym();
  void* found = nullptr;
  with_loader_lock([&] { found = find_version(handle, name, version, caller); });
  if (found == nullptr) return next_dlvsym();
  // This clears the error of a lookup that failed on the way.
  dlerror();
  answer = wrap(*hook, found);
  return give_answer;
}

}  // namespace gtime
