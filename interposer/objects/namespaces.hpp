#pragma once

#include <atomic>

namespace gtime {

// Whether the program uses a library that it loaded with dlmopen, whose launches the shim cannot
// see. Such a library has no preload, and no search of the loaded objects finds it. It shows only
// when the program looks something up in it.
inline constinit std::atomic<bool> has_used_another_namespace = false;

}  // namespace gtime
