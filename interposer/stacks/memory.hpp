#pragma once

// Reading memory whose layout the compiler does not know.

#include <cstdint>

namespace gtime {

// `address` must be aligned. The sanitizers guard words of the stack that belong to no variable.
template <class T = uintptr_t>
__attribute__((no_sanitize("address", "thread"))) T peek(uintptr_t address) {
  return *reinterpret_cast<const volatile T*>(address);
}

}  // namespace gtime
