#pragma once

// Unwinds the calling thread's native stack with libgcc. That is slow, so NativeStackCache keeps
// the results.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "objects/loaded_object.hpp"

namespace gtime {

struct StackWord {
  uintptr_t slot = 0;
  uintptr_t value = 0;
};

struct NativeStack {
  static constexpr size_t kMaxFrames = 256;

  std::vector<uintptr_t> return_addresses;  // innermost first
  // Words on the stack that identify it: one with the same base and these words has the same
  // frames. While the earlier ones match, the next is in a live frame, and so can be read.
  std::vector<StackWord> signature;
  bool is_complete = false;  // it reaches the start of the thread
};

// `base` is the __builtin_frame_address(0) of a running function, whose caller is the first frame.
// The stack ends early at a signal handler, at code without unwind tables and, on aarch64, at code
// without a frame pointer. A frame within `last` is its last.
NativeStack unwind_from(uintptr_t base, AddressRange last = {});

}  // namespace gtime
