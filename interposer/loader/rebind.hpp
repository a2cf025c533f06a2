#pragma once

// Rewrites the imports of libraries that the dynamic loader has bound to the wrong function.
//
// It binds every use of a hooked name to the shim's export. That is wrong for
//  - a weak reference, by which a program asks whether the function exists;
//  - a variable of that name, in which a library keeps what it looks up;
//  - a function of another implementation, which the plugin brought along.
// And among several copies of a vendor's library, an export cannot tell whose a tail call is.
// A library that was opened with RTLD_DEEPBIND has the opposite fault: none of its uses reaches the
// shim, not even those of dlsym or _exit. So has every library, unless the shim was preloaded.

#include <link.h>

#include <atomic>

namespace gtime {

// For the libraries that were loaded since the last call.
void rebind_new_libraries();
// The same, from the start-up code at this address.
void rebind_before_constructors_of(const void* object);

// For all that are loaded, in a process that did not preload the shim. Later ones follow by
// themselves, once the shim is global.
void rebind_loaded_libraries();

// For a library without the compiler's start-up code, and for a program that is built for gprof.
// A plugin is hardly used before something is looked up in it.
void rebind_before_lookup_in(void* library);

// Makes one library call `wrapper` for a function that it imports, whatever is preloaded. `real` is
// set first. The library must stay loaded.
void wrap_import(const link_map& library, const char* name, void* wrapper,
                 std::atomic<void*>& real);

// Those that are no longer loaded.
void forget_rebound_libraries();

}  // namespace gtime
