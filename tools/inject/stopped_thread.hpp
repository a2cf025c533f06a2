#pragma once

#include <sys/user.h>

#include <optional>
#include <span>

#include "inject/remote_process.hpp"

namespace gtime::inject {

// Holds one thread of another process with ptrace, for as long as it lives. Whenever this process
// may be killed, the thread goes on from a sound state.
class StoppedThread {
 public:
  // Throws Refusal if ptrace is not allowed.
  StoppedThread(pid_t process, pid_t thread);
  StoppedThread(const StoppedThread&) = delete;
  StoppedThread& operator=(const StoppedThread&) = delete;
  ~StoppedThread();

  // False if it has ended, or has stopped for a signal of the program's.
  bool is_usable() const { return is_usable_; }
  const user_regs_struct& registers() const { return registers_; }
  // Whether the stop has interrupted a system call, which Linux will make again.
  bool was_blocked() const;

  // Even where the process itself may not write. The size is a multiple of 8.
  bool write(uintptr_t address, std::span<const char> bytes) const;
  // Makes it call the code at this address, with the red zone skipped. That must keep every
  // register, and end with `ret $128`.
  bool divert(uintptr_t code);

 private:
  pid_t thread_;
  bool is_stopped_ = false;
  bool is_usable_ = false;
  int signal_ = 0;
  user_regs_struct registers_{};
};

}  // namespace gtime::inject
