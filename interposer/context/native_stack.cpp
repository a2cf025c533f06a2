#include "context/native_stack.hpp"

#include <unwind.h>

#include <utility>

#include "context/memory.hpp"

namespace gtime {
namespace {

constexpr uintptr_t kWordBytes = sizeof(uintptr_t);
constexpr int kDwarfRbp = 6;
constexpr uintptr_t kCalleeSavedRegisters = 6;

// A return address fixes the size of its frame, and so the slot of the next, unless the function
// uses alloca or realigns the stack. Then a stale address may lie in the slot of an earlier call.
// Such a function keeps a frame pointer, so the word where a callee saved that is a mark too.
class Unwinder {
 public:
  explicit Unwinder(uintptr_t base) : base_(base) {
    // The visits run inside libgcc, and must not throw.
    stack_.return_addresses.reserve(NativeStack::kMostFrames);
    stack_.marks.reserve(2 * NativeStack::kMostFrames);
  }

  NativeStack run() && {
    const auto call = [](_Unwind_Context* context, void* self) {
      return static_cast<Unwinder*>(self)->visit(context) ? _URC_NO_REASON : _URC_END_OF_STACK;
    };
    _Unwind_Backtrace(call, this);
    return std::move(stack_);
  }

 private:
  bool visit(_Unwind_Context* context) {
    int was_interrupted = 0;
    const StackWord call{_Unwind_GetCFA(context) - kWordBytes,
                         _Unwind_GetIPInfo(context, &was_interrupted)};
    if (call.slot <= base_ && stack_.marks.empty()) return true;
    stack_.is_whole = call.value == 0;
    if (stack_.is_whole || was_interrupted != 0 || peek(call.slot) != call.value) return false;

    const uintptr_t rbp = _Unwind_GetGR(context, kDwarfRbp);
    if (stack_.marks.empty()) {
      saved_rbp_ = {base_, rbp};
    } else {
      leave_frame(call, rbp);
    }
    stack_.marks.push_back(call);
    stack_.return_addresses.push_back(call.value);
    return stack_.return_addresses.size() < NativeStack::kMostFrames;
  }

  // Steps from the last frame to the one that made `call`.
  void leave_frame(const StackWord& call, uintptr_t callers_rbp) {
    const uintptr_t bottom = stack_.marks.back().slot;
    const uintptr_t rbp = saved_rbp_.value;
    const bool has_frame_pointer = rbp > bottom && rbp < call.slot && rbp % kWordBytes == 0 &&
                                   peek(rbp + kWordBytes) == call.value;
    if (has_frame_pointer) {
      if (saved_rbp_.slot != 0) stack_.marks.push_back(saved_rbp_);
      saved_rbp_ = {peek(rbp) == callers_rbp ? rbp : 0, callers_rbp};
    } else if (callers_rbp != rbp) {
      saved_rbp_ = {find_pushed(callers_rbp, bottom, call.slot), callers_rbp};
    }
  }

  // libgcc tells what a register held, but not where. A function pushes them first of all.
  static uintptr_t find_pushed(uintptr_t value, uintptr_t bottom, uintptr_t top) {
    for (uintptr_t pushes = 1; pushes <= kCalleeSavedRegisters; ++pushes) {
      const uintptr_t slot = top - pushes * kWordBytes;
      if (slot > bottom && peek(slot) == value) return slot;
    }
    return 0;
  }

  const uintptr_t base_;
  NativeStack stack_;
  StackWord saved_rbp_;  // of the last frame; the slot is 0 if it was not found
};

}  // namespace

NativeStack unwind_from(uintptr_t base) { return Unwinder(base).run(); }

}  // namespace gtime
