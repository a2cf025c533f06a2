#pragma once

// Lookups that bypass the shim's own dlsym. They take the dynamic loader's lock, which a library
// constructor that launches a kernel already holds: never call them with a lock of the shim held.

#include <link.h>

#define GTIME_EXPORT extern "C" __attribute__((visibility("default")))

namespace gtime {

using DlsymFunction = void* (*)(void*, const char*);

// The dlsym that the program would have reached without the shim: glibc's, or another tool's.
DlsymFunction next_dlsym();

// None of these leaves an error for dlerror to report.
void* find_symbol(void* library, const char* name);
void* find_next_symbol(const char* name);
// Sets `function`, to null if `library` is null or lacks it, and returns whether it was found.
template <class Function>
bool find_function(void* library, const char* name, Function*& function) {
  function = library != nullptr ? reinterpret_cast<Function*>(find_symbol(library, name)) : nullptr;
  return function != nullptr;
}
// Null if there is none. The library then stays loaded for good, and its constructors have run.
void* pin_library_containing(const void* address);

// In glibc, this is also the handle that dlopen gives for the shim.
const link_map* shim_link();
bool is_glibc_dlsym(const void* address);
bool is_glibc_dlclose(int (*function)(void*));
bool is_in_shim(const void* address);
bool is_in_main_program(const void* address);

}  // namespace gtime
