#include "inject/stopped_thread.hpp"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

namespace gtime::inject {
namespace {

// What an interrupted call returns within Linux, which no program sees: include/linux/errno.h.
constexpr int64_t kRestartFirst = -512;
constexpr int64_t kRestartUnlessHandled = -514;
constexpr int64_t kRestartWithTimeLeft = -516;

constexpr uint64_t kSyscallBytes = 2;
constexpr uint64_t kRedZoneBytes = 128;

int64_t result_of(const user_regs_struct& registers) { return static_cast<int64_t>(registers.rax); }

bool is_in_call(const user_regs_struct& registers) {
  return static_cast<int64_t>(registers.orig_rax) >= 0;
}

// A stop fails epoll_wait, sigtimedwait, semop and the calls on a socket with a timeout: signal(7).
// All but these two have done nothing by then.
bool has_failed_for_stop(const user_regs_struct& registers) {
  return is_in_call(registers) && result_of(registers) == -EINTR &&
         registers.orig_rax != SYS_close && registers.orig_rax != SYS_connect;
}

}  // namespace

StoppedThread::StoppedThread(pid_t process, pid_t thread) : thread_(thread) {
  if (ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) != 0) {
    // A thread that has just ended refuses too.
    const int error = errno;
    const std::string state = status_field(proc_folder(process, thread), "State");
    if (error == ESRCH || state.empty() || state.starts_with('Z') || state.starts_with('X')) return;
    throw refusal_for(process, error);
  }
  ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
  // Not taken, so that a signal is still delivered if this process is killed now.
  siginfo_t stop{};
  while (waitid(P_PID, thread, &stop, WSTOPPED | WEXITED | WNOWAIT | __WALL) != 0) {
    if (errno != EINTR) return;
  }
  if (stop.si_code != CLD_TRAPPED) {
    waitpid(thread, nullptr, __WALL);
    return;
  }
  is_stopped_ = true;
  if (stop.si_status >> 8 == 0) signal_ = stop.si_status;
  if (ptrace(PTRACE_GETREGS, thread, nullptr, &registers_) != 0) return;
  if (has_failed_for_stop(registers_)) {
    // It still fails if one of the program's signal handlers runs.
    registers_.rax = static_cast<uint64_t>(kRestartUnlessHandled);
    ptrace(PTRACE_SETREGS, thread, nullptr, &registers_);
  }
  is_usable_ = stop.si_status == (PTRACE_EVENT_STOP << 8 | SIGTRAP);
}

StoppedThread::~StoppedThread() {
  if (is_stopped_) ptrace(PTRACE_DETACH, thread_, nullptr, static_cast<long>(signal_));
}

bool StoppedThread::was_blocked() const {
  return is_in_call(registers_) && result_of(registers_) <= kRestartFirst &&
         result_of(registers_) >= kRestartWithTimeLeft;
}

bool StoppedThread::write(uintptr_t address, std::span<const char> bytes) const {
  for (size_t at = 0; at < bytes.size(); at += sizeof(long)) {
    long word = 0;
    std::memcpy(&word, &bytes[at], sizeof word);
    if (ptrace(PTRACE_POKEDATA, thread_, address + at, word) != 0) return false;
  }
  return true;
}

bool StoppedThread::divert(uintptr_t code) {
  user_regs_struct diverted = registers_;
  // The code returns to the call that Linux would have made again.
  if (was_blocked()) {
    diverted.rax =
        result_of(registers_) == kRestartWithTimeLeft ? SYS_restart_syscall : registers_.orig_rax;
    diverted.rip -= kSyscallBytes;
  }
  diverted.orig_rax = ~uint64_t{0};
  diverted.rsp -= kRedZoneBytes + sizeof diverted.rip;
  if (ptrace(PTRACE_POKEDATA, thread_, diverted.rsp, diverted.rip) != 0) return false;
  diverted.rip = code;
  return ptrace(PTRACE_SETREGS, thread_, nullptr, &diverted) == 0;
}

}  // namespace gtime::inject
