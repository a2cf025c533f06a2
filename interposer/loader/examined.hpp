#pragma once

// Which libraries have had their imports looked at. Every call needs the loader's lock.

#include <link.h>

namespace gtime {

// Visits the other libraries, which count as examined from then on. False if there are none.
bool examine_new_libraries(void (*examine)(const link_map&));

// And all that are no longer loaded.
void forget_examined(const void* library);

}  // namespace gtime
