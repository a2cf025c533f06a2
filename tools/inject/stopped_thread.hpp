#pragma once

#include <sys/ptrace.h>
#include <sys/user.h>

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

  // Puts the code at that address, and makes the thread call it at `entry`, with the red zone
  // skipped. The code must keep every register, block signals with its first system call, restore
  // their mask with its last, and end with `ret $128`. False if it has done nothing.
  bool run_stub(uintptr_t address, std::span<const char> code, size_t entry);

 private:
  // Gives the stop's status; 0 if the thread has ended.
  int await_stop();
  int resume(__ptrace_request how);
  bool divert(uintptr_t code) const;
  bool follow(uintptr_t address, size_t bytes);

  pid_t thread_;
  bool is_stopped_ = false;
  bool is_usable_ = false;
  int signal_ = 0;
  user_regs_struct registers_{};
};

}  // namespace gtime::inject
