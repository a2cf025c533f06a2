#pragma once

// The Python of a program that is the interpreter, or is linked with it. None of this takes a lock.

#include <cstdint>

namespace gtime {

bool holds_pythons_lock();
// The address of one of the few exports that gtime uses, or 0.
uintptr_t linked_python_export(const char* name);

}  // namespace gtime
