#pragma once

#include <span>

namespace gtime {

// Replaces the hooked functions by their wrappers in the variables of all loaded libraries, where
// those keep what they have looked up. A pointer on the heap or a stack stays as it is. Throws
// std::system_error.
void swap_kept_pointers();
// The same for these.
void swap_pointers(std::span<void** const> pointers);

}  // namespace gtime
