#pragma once

#include <atomic>

namespace gtime {

// A library that dlmopen puts in a namespace of its own has no preload there, and no search of the
// loaded objects finds it. It shows only when the program looks something up in it.
inline constinit std::atomic<bool> has_used_another_namespace = false;

}  // namespace gtime
