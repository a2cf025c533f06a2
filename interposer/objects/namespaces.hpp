#pragma once

// A library that dlmopen puts in a namespace of its own has no preload there, and no visit of the
// loaded objects finds it. It shows only when the program looks something up in it.

namespace gtime {

// For a handle that the program gave to dlsym. This clears dlerror.
void note_namespace_of(void* library);
bool has_used_another_namespace();

}  // namespace gtime
