#pragma once

// Walks the dynamic loader's list of loaded libraries. Either of two locks keeps that list still,
// and each can deadlock where the other cannot:
//  - The loader's lock, which dlopen, dlsym and dlclose take, is held while constructors and
//    destructors run, and those may wait for a thread. So only the hooks of those calls take it.
//  - The lock of dl_iterate_phdr is held by a program's callback while it waits for Python's, and
//    stays held in a forked child. It is for the hooked GPU calls, until their answers are cached,
//    unless their thread holds Python's.

#include <link.h>

#include <optional>

#include "objects/loaded_object.hpp"

namespace gtime {

void run_with_loader_lock(void (*work)(void*), void* argument);
// For a caller that the loader itself has called with its lock held. It leaves dlerror alone.
void run_within_loader_lock(void (*work)());
// Whether this thread has taken the loader's lock, or was the last to run a library's constructors.
bool may_hold_loader_lock();
void run_with_stable_chain(void (*work)(void*), void* argument);

// These calls may nest, and clear dlerror.
template <class Work>
void with_loader_lock(Work work) {
  run_with_loader_lock([](void* function) { (*static_cast<Work*>(function))(); }, &work);
}

// Under the loader's lock if this thread has taken it or Python's, and else under the other. `work`
// must neither throw nor call the loader.
template <class Work>
void with_stable_chain(Work work) {
  run_with_stable_chain([](void* function) { (*static_cast<Work*>(function))(); }, &work);
}

// These two need either lock. The first for null, and null after the last.
const link_map* next_link(const link_map* link);
bool is_in_chain(const void* handle);

inline LinkedObject object_of(const link_map& link) {
  return {link.l_addr, link.l_name, link.l_ld};
}

// In the order of loading, until `is_wanted` says yes. Returns whether it did.
template <class IsWanted>
bool search_links(const IsWanted& is_wanted) {
  const link_map* link = nullptr;
  with_stable_chain([&] {
    do {
      link = next_link(link);
    } while (link != nullptr && !is_wanted(object_of(*link)));
  });
  return link != nullptr;
}

// These are slow, so keep the answer. In glibc, a library's link is also its handle.
std::optional<LoadedObject> object_containing(const void* address);
const link_map* library_containing(const void* address);

// These take no lock.
const link_map* shim_link();
LinkedObject shim_object();
// Whether the shim comes before glibc. Otherwise dlopen has loaded it, and it comes after all that
// was there: the loader binds nothing to it that another library has.
bool is_preloaded();
// The first library whose functions the shim stands in for.
const link_map* first_behind_shim();

// The first definition in that library or a later one, in the order of loading.
void* find_in_chain(const link_map* first, const char* name);
// In a library and in those that it needs, as dlsym searches. Null for null.
void* find_in_library(const void* handle, const char* name);
// The same for the library that contains `address`. Null for the main program.
// Not through dlopen, which would run the constructors of a library that is still waiting its turn.
void* find_symbol_from(const void* address, const char* name);

// Sets `function`, to null if `library` is null or lacks it, and returns whether it was found.
template <class Function>
bool find_function(const void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(find_in_library(library, name));
  return function != nullptr;
}

}  // namespace gtime
