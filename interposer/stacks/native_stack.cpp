#include "stacks/native_stack.hpp"

#include <unwind.h>

#include <utility>

#include "stacks/memory.hpp"

#include "objects/fork_delay.hpp"

namespace gtime {
namespace {

constexpr uintptr_t kWordBytes = sizeof(uintptr_t);

// A frame as libgcc tells it.
struct Frame {
  uintptr_t bottom;          // its stack pointer
  uintptr_t return_address;  // within its function
  _Unwind_Context* context;
};

#ifdef __aarch64__

// Each function keeps its caller's frame pointer and the return address in a record, to which its
// own frame pointer points. Both words go in the signature.
class SignatureBuilder {
 public:
  explicit SignatureBuilder(uintptr_t base) : record_(base), callee_bottom_(base) {}

  bool add_frame(const Frame& frame, std::vector<StackWord>& signature) {
    constexpr int kDwarfFramePointer = 29;
    // Pointer authentication signs a saved address in the bits above.
    constexpr uintptr_t kAddressBits = (uintptr_t{1} << 48) - 1;
    const uintptr_t slot = record_ + kWordBytes;
    if (record_ < callee_bottom_ || record_ >= frame.bottom || slot >= frame.bottom ||
        record_ % kWordBytes != 0 || (peek(slot) & kAddressBits) != frame.return_address)
      return false;
    if (!signature.empty()) signature.push_back({last_record_, peek(last_record_)});
    signature.push_back({slot, peek(slot)});
    last_record_ = std::exchange(record_, _Unwind_GetGR(frame.context, kDwarfFramePointer));
    callee_bottom_ = frame.bottom;
    return true;
  }

 private:
  uintptr_t record_;  // of the function that the next frame called
  uintptr_t last_record_ = 0;
  uintptr_t callee_bottom_;
};

#else

// A return address fixes the size of its frame, and so the slot of the next, unless the function
// uses alloca or realigns the stack. Then a stale address may lie in the slot of an earlier call.
// Such a function keeps a frame pointer, so the word where a callee saved that goes in the
// signature too.
class SignatureBuilder {
 public:
  explicit SignatureBuilder(uintptr_t base) : saved_rbp_{base, 0} {}

  bool add_frame(const Frame& frame, std::vector<StackWord>& signature) {
    constexpr int kDwarfRbp = 6;
    const StackWord call{frame.bottom - kWordBytes, frame.return_address};
    if (peek(call.slot) != call.value) return false;
    const uintptr_t rbp = _Unwind_GetGR(frame.context, kDwarfRbp);
    if (signature.empty()) {
      saved_rbp_.value = rbp;
    } else {
      leave_frame(call, rbp, signature);
    }
    signature.push_back(call);
    return true;
  }

 private:
  // Steps from the last frame to the one that made `call`.
  void leave_frame(const StackWord& call, uintptr_t callers_rbp,
                   std::vector<StackWord>& signature) {
    const uintptr_t bottom = signature.back().slot;
    const uintptr_t rbp = saved_rbp_.value;
    const bool has_frame_pointer = rbp > bottom && rbp < call.slot && rbp % kWordBytes == 0 &&
                                   peek(rbp + kWordBytes) == call.value;
    if (has_frame_pointer) {
      if (saved_rbp_.slot != 0) signature.push_back(saved_rbp_);
      saved_rbp_ = {peek(rbp) == callers_rbp ? rbp : 0, callers_rbp};
    } else if (callers_rbp != rbp) {
      saved_rbp_ = {find_pushed(callers_rbp, bottom, call.slot), callers_rbp};
    }
  }

  // libgcc tells what a register held, but not where. A function pushes them first of all.
  static uintptr_t find_pushed(uintptr_t value, uintptr_t bottom, uintptr_t top) {
    constexpr uintptr_t kCalleeSavedRegisters = 6;
    for (uintptr_t pushes = 1; pushes <= kCalleeSavedRegisters; ++pushes) {
      const uintptr_t slot = top - pushes * kWordBytes;
      if (slot > bottom && peek(slot) == value) return slot;
    }
    return 0;
  }

  StackWord saved_rbp_;  // of the last frame; the slot is 0 if it was not found
};

#endif

class Unwinder {
 public:
  Unwinder(uintptr_t base, AddressRange last) : base_(base), last_(last), signature_builder_(base) {
    // The visits run inside libgcc, and must not throw.
    stack_.return_addresses.reserve(NativeStack::kMaxFrames);
    stack_.signature.reserve(2 * NativeStack::kMaxFrames);
  }

  NativeStack run() && {
    const auto call = [](_Unwind_Context* context, void* self) {
      return static_cast<Unwinder*>(self)->visit(context) ? _URC_NO_REASON : _URC_END_OF_STACK;
    };
    const ForkDelay delay;
    _Unwind_Backtrace(call, this);
    return std::move(stack_);
  }

 private:
  bool visit(_Unwind_Context* context) {
    int was_interrupted = 0;
    const Frame frame{_Unwind_GetCFA(context), _Unwind_GetIPInfo(context, &was_interrupted),
                      context};
    if (frame.bottom <= base_ + kWordBytes && stack_.signature.empty()) return true;
    stack_.is_complete = frame.return_address == 0;
    if (stack_.is_complete || was_interrupted != 0 ||
        !signature_builder_.add_frame(frame, stack_.signature))
      return false;
    stack_.return_addresses.push_back(frame.return_address);
    return stack_.return_addresses.size() < NativeStack::kMaxFrames &&
           !last_.contains(frame.return_address);
  }

  const uintptr_t base_;
  const AddressRange last_;
  SignatureBuilder signature_builder_;
  NativeStack stack_;
};

}  // namespace

NativeStack unwind_from(uintptr_t base, AddressRange last) { return Unwinder(base, last).run(); }

}  // namespace gtime
