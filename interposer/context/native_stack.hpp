#pragma once

// The slow way to learn the calling thread's native stack.

#include <cstddef>
#include <cstdint>
#include <vector>

namespace gtime {

struct StackWord {
  uintptr_t slot = 0;
  uintptr_t value = 0;
};

struct NativeStack {
  static constexpr size_t kMaxFrames = 256;

  std::vector<uintptr_t> return_addresses;  // innermost first
  // A stack with the same base and these words has the same frames. While the earlier ones match,
  // the next is in a live frame, and so can be read.
  std::vector<StackWord> marks;
  bool is_whole = false;  // it reaches the start of the thread
};

// `base` is the __builtin_frame_address(0) of a running function, whose caller is the first frame.
// The stack ends early at a signal handler, at code without unwind tables and, on aarch64, at code
// without a frame pointer.
NativeStack unwind_from(uintptr_t base);

}  // namespace gtime
