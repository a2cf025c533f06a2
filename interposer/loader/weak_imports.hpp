#pragma once

namespace gtime {

// A program can ask whether a function exists with a weak reference, which the dynamic loader binds
// to the shim's export. This resets those that would have stayed null, in all that is loaded now.
void unbind_weak_imports();

}  // namespace gtime
