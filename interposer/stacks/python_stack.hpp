#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "objects/loaded_object.hpp"
#include "record/schema/call_stack.hpp"
#include "stacks/copied_memory.hpp"
#include "stacks/python_layout.hpp"

namespace gtime {

// Reads the calling thread's Python frames, with or without the GIL. They stand still, since only
// this thread changes them, and they keep their code alive. It writes nothing of Python's.
class PythonStack {
 public:
  static constexpr size_t kMaxFrames = 128;

  // Takes the first CPython that is loaded, whether or not its symbols are global. The result is
  // valid until a library is unloaded.
  static PythonStack find();
  // Only one that the program is linked with, which takes no lock. It knows no address as its own.
  static PythonStack find_linked();

  PythonState state() const { return state_; }
  AddressRange interpreter() const { return interpreter_; }

  // Equal for equal frames, and much cheaper. Both of these need PythonState::read.
  uint64_t fingerprint() const;
  std::vector<PythonFrame> frames() const;

  // The address of the calling thread's PyThreadState, or 0.
  uintptr_t thread_state() const;
  // For another thread, whose frames may change or be freed meanwhile. It runs no code of Python's,
  // and throws BadMemory if what it reads does not add up.
  std::vector<PythonFrame> frames_of(uintptr_t thread_state, CopiedMemory& memory) const;

 private:
  // Returns whether those are the exports of a Python.
  template <class FindExport>
  bool bind(const FindExport& find_export);
  uintptr_t innermost_frame() const;

  PythonState state_ = PythonState::absent;
  AddressRange interpreter_;
  void* (*this_thread_state_)() = nullptr;
  int (*is_finalizing_)() = nullptr;
  uintptr_t code_type_ = 0;
  PythonLayout layout_{};
};

}  // namespace gtime
