#include "inject/stopped_thread.hpp"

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

// The statuses of stops that are not for a signal.
constexpr int kAtSyscall = SIGTRAP | 0x80;
constexpr int kInterrupted = PTRACE_EVENT_STOP << 8 | SIGTRAP;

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
  if (ptrace(PTRACE_SEIZE, thread, nullptr, PTRACE_O_TRACESYSGOOD) != 0) {
    // A thread that has just ended refuses too.
    const int error = errno;
    const std::string state = status_field(proc_folder(process, thread), "State");
    if (error == ESRCH || state.empty() || state.starts_with('Z') || state.starts_with('X')) return;
    throw refusal_for(process, error);
  }
  ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
  const int status = await_stop();
  if (status == 0 || ptrace(PTRACE_GETREGS, thread, nullptr, &registers_) != 0) return;
  if (has_failed_for_stop(registers_)) {
    // It still fails if one of the program's signal handlers runs.
    registers_.rax = static_cast<uint64_t>(kRestartUnlessHandled);
    ptrace(PTRACE_SETREGS, thread, nullptr, &registers_);
  }
  is_usable_ = status == kInterrupted;
}

int StoppedThread::await_stop() {
  is_stopped_ = false;
  // Not taken, so that a signal is still delivered if this process is killed now.
  siginfo_t stop{};
  while (waitid(P_PID, thread_, &stop, WSTOPPED | WEXITED | WNOWAIT | __WALL) != 0) {
    if (errno != EINTR) return 0;
  }
  if (stop.si_code != CLD_TRAPPED) {
    waitpid(thread_, nullptr, __WALL);
    return 0;
  }
  is_stopped_ = true;
  signal_ = stop.si_status < kAtSyscall ? stop.si_status : 0;
  return stop.si_status;
}

int StoppedThread::resume(__ptrace_request how) {
  ptrace(how, thread_, nullptr, static_cast<long>(signal_));
  return await_stop();
}

StoppedThread::~StoppedThread() {
  if (is_stopped_) ptrace(PTRACE_DETACH, thread_, nullptr, static_cast<long>(signal_));
}

bool StoppedThread::was_blocked() const {
  return is_in_call(registers_) && result_of(registers_) <= kRestartFirst &&
         result_of(registers_) >= kRestartWithTimeLeft;
}

bool StoppedThread::run_stub(uintptr_t address, std::span<const char> code, size_t entry) {
  // ptrace writes even where the process itself may not.
  for (size_t at = 0; at < code.size(); at += sizeof(long)) {
    long word = 0;
    std::memcpy(&word, &code[at], sizeof word);
    if (ptrace(PTRACE_POKEDATA, thread_, address + at, word) != 0) return false;
  }
  return divert(address + entry) && follow(address, code.size());
}

// The stub would put the thread back by itself. But a signal's handler would then run within it,
// and not interrupt the program's system call. So the thread gets its registers back before any
// does.
bool StoppedThread::follow(uintptr_t address, size_t bytes) {
  // Each of the stub's two calls has a stop at its start and one at its end.
  constexpr int kStartOfLastCall = 3;
  for (int stops = 0; stops < kStartOfLastCall;) {
    const int status = resume(PTRACE_SYSCALL);
    user_regs_struct now{};
    if (status == 0 || status > kAtSyscall || ptrace(PTRACE_GETREGS, thread_, nullptr, &now) != 0)
      return true;
    if (signal_ != 0 && stops == 0)
      return ptrace(PTRACE_SETREGS, thread_, nullptr, &registers_) != 0;
    if (status == kAtSyscall && now.rip - address < bytes) ++stops;
  }
  // It stops after that call, where Linux decides whether to make the program's again.
  ptrace(PTRACE_INTERRUPT, thread_, nullptr, nullptr);
  if (resume(PTRACE_CONT) != 0) ptrace(PTRACE_SETREGS, thread_, nullptr, &registers_);
  return true;
}

bool StoppedThread::divert(uintptr_t code) const {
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
