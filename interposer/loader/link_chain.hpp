#pragma once

// Walks the dynamic loader's list of loaded libraries, under the lock that dlsym itself takes. That
// keeps dlopen and dlclose out, and adds no way to deadlock to a program that is calling dlsym
// anyway. dl_iterate_phdr would add two: its lock is another, which a program's callback can hold
// while it waits for Python's, and which stays held in a forked child.

#include <link.h>

#include <optional>

#include "objects/loaded_object.hpp"

namespace gtime {

void run_with_loader_lock(void (*work)(void*), void* argument);

// `work` must not throw. These calls may nest, and clear dlerror.
template <class Work>
void with_loader_lock(Work work) {
  run_with_loader_lock([](void* function) { (*static_cast<Work*>(function))(); }, &work);
}

// Needs that lock. The first for null, and null after the last.
const link_map* next_link(const link_map* link);

inline LinkedObject object_of(const link_map& link) {
  return {link.l_addr, link.l_name, link.l_ld};
}

// In the order of loading, until `is_wanted` says yes. Returns whether it did.
template <class IsWanted>
bool search_links(const IsWanted& is_wanted) {
  const link_map* link = nullptr;
  with_loader_lock([&] {
    do {
      link = next_link(link);
    } while (link != nullptr && !is_wanted(object_of(*link)));
  });
  return link != nullptr;
}

// It reads all of that object's symbols, so keep the answer.
std::optional<LoadedObject> object_containing(const void* address);
LinkedObject shim_object();

// In the library that contains `address` and in those that it needs. Null for the main program.
// Not through dlopen, which would run the constructors of a library that is still waiting its turn.
void* find_symbol_from(const void* address, const char* name);

}  // namespace gtime
