#pragma once

#include <atomic>

#include "hip/calls.hpp"

namespace gtime::hip {

// Keeps the shim's calls out of what hipGetLastError and hipPeekAtLastError tell a thread.
//
// Before ROCm 7 each call replaces the error, with success too. So the shim makes no call after a
// launch that failed, and clears its own failures. From ROCm 7 on only a failure replaces it. An
// error of the program's that the shim has overwritten is then held here until it is asked for.
class LastError {
 public:
  explicit LastError(const Calls& calls) : calls_(calls) {}

  // The runtime's release. Asking for it is a call like any other, made once.
  int version() const {
    const int known = known_version();
    return known != 0 ? known : ask_version();
  }
  int known_version() const { return version_.load(std::memory_order_relaxed); }

  // Comes before the shim's first call on behalf of a launch.
  void note() const {
    programs_error_ = error_survives_success() ? calls_.hipPeekAtLastError() : kSuccess;
  }
  // Takes the result of each call of the shim's.
  bool succeeded(Error result) const {
    if (result != kSuccess) undo_failure();
    return result == kSuccess;
  }

  // Whether any call at all would wipe out an error. Before the first one of the shim's, false.
  bool any_call_clears_error() const {
    return known_version() != 0 && !error_survives_success() &&
           calls_.hipPeekAtLastError() != kSuccess;
  }

  static bool holds_any() { return holder_ != nullptr; }
  // Both take what the runtime answered, and give what the program is told.
  Error peek(Error answer) const { return answer == kSuccess && holder_ == this ? held_ : answer; }
  Error take(Error answer) const;

 private:
  bool error_survives_success() const { return version() >= version_of(7, 0); }
  int ask_version() const;
  void undo_failure() const;

  static constinit inline thread_local Error programs_error_ = kSuccess;
  static constinit inline thread_local Error held_ = kSuccess;
  static constinit inline thread_local const LastError* holder_ = nullptr;

  const Calls& calls_;
  mutable std::atomic<int> version_ = 0;
};

}  // namespace gtime::hip
