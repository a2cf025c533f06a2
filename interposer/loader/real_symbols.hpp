#pragma once

// Lookups that bypass the shim's own dlsym. They take the dynamic loader's lock, which a library
// constructor that launches a kernel already holds: never call them with a lock of the shim held.
// A hooked GPU call uses link_chain.hpp instead.

#include <link.h>

#define GTIME_EXPORT extern "C" __attribute__((visibility("default")))

namespace gtime {

using DlsymFunction = void* (*)(void*, const char*);
using DlvsymFunction = void* (*)(void*, const char*, const char*);

// The dlsym that the program would have reached without the shim: glibc's, or another tool's.
DlsymFunction next_dlsym();
DlvsymFunction next_dlvsym();

// Neither leaves an error for dlerror to report.
void* find_symbol(void* library, const char* name);
// What a global lookup would find without the shim.
void* find_next_symbol(const char* name);

bool is_glibc_dlclose(int (*function)(void*));
bool is_in_shim(const void* address);
bool is_in_main_program(const void* address);

}  // namespace gtime
