#include "inject/seccomp.hpp"

#include <fmt/format.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <span>

namespace gtime::inject {
namespace {

struct Call {
  int number;
  const char* name;
};
#define GTIME_CALL(name) \
  Call { SYS_##name, #name }
// Those of the loader's thread and the shim, beyond what any program with threads makes. None
// does harm with an argument of -1.
constexpr std::array kCalls = {
    Call{436, "close_range"}, GTIME_CALL(unshare),   GTIME_CALL(memfd_create),
    GTIME_CALL(fallocate),    GTIME_CALL(fcntl),     GTIME_CALL(pread64),
    GTIME_CALL(pwritev),      GTIME_CALL(openat),    GTIME_CALL(readlink),
    GTIME_CALL(madvise),      GTIME_CALL(prctl),     GTIME_CALL(uname),
    GTIME_CALL(pipe2),        GTIME_CALL(nanosleep), GTIME_CALL(sched_yield),
    GTIME_CALL(getrandom)};

// What the filter returns for the call with arguments of zero. No value for an instruction that
// libseccomp does not use.
std::optional<uint32_t> run_filter(std::span<const sock_filter> filter, int number) {
  const seccomp_data call{.nr = number, .arch = AUDIT_ARCH_X86_64};
  uint32_t value = 0;
  for (size_t at = 0; at < filter.size(); ++at) {
    const auto [code, if_true, if_false, constant] = filter[at];
    if (code == (BPF_RET | BPF_K)) return constant;
    if (code == (BPF_LD | BPF_W | BPF_ABS) && constant <= sizeof call - sizeof value) {
      std::memcpy(&value, reinterpret_cast<const char*>(&call) + constant, sizeof value);
    } else if (code == (BPF_ALU | BPF_AND | BPF_K)) {
      value &= constant;
    } else if (code == (BPF_JMP | BPF_JA)) {
      at += constant;
    } else if (code == (BPF_JMP | BPF_JEQ | BPF_K)) {
      at += value == constant ? if_true : if_false;
    } else if (code == (BPF_JMP | BPF_JGT | BPF_K)) {
      at += value > constant ? if_true : if_false;
    } else if (code == (BPF_JMP | BPF_JGE | BPF_K)) {
      at += value >= constant ? if_true : if_false;
    } else if (code == (BPF_JMP | BPF_JSET | BPF_K)) {
      at += (value & constant) != 0 ? if_true : if_false;
    } else {
      break;
    }
  }
  return std::nullopt;
}

void check_filter(std::span<const sock_filter> filter) {
  for (const Call& call : kCalls) {
    // The actions below an error kill, or raise SIGSYS.
    const auto action = static_cast<int32_t>(run_filter(filter, call.number).value_or(0));
    if (action >= static_cast<int32_t>(SECCOMP_RET_ERRNO)) continue;
    throw Refusal(fmt::format(
        "has a seccomp filter that may kill it for {}, which gtime needs; under systemd, set "
        "SystemCallErrorNumber=EPERM",
        call.name));
  }
}

}  // namespace

void check_seccomp(pid_t process, pid_t thread) {
  const auto filters_of = [](const std::filesystem::path& folder) {
    return std::pair(status_field(folder, "Seccomp"), status_field(folder, "Seccomp_filters"));
  };
  const auto its = filters_of(proc_folder(process, thread));
  if (its.first.empty() || its.first == "0") return;
  // As within one container. This process would then be killed in its place.
  if (its == filters_of("/proc/self")) {
    for (const Call& call : kCalls) syscall(call.number, -1L, 0L, 0L, 0L, 0L, 0L);
    return;
  }
  // Linux 4.4's PTRACE_SECCOMP_GET_FILTER.
  constexpr long kGetFilter = 0x420c;
  std::vector<sock_filter> filter(BPF_MAXINSNS);
  for (long index = 0;; ++index) {
    const long length = syscall(SYS_ptrace, kGetFilter, thread, index, filter.data());
    if (length < 0 && errno == ENOENT) return;
    if (length < 0) {
      throw Refusal(
          "has a seccomp filter, which could kill it for gtime's system calls. Attach as root on "
          "the "
          "host, which can read the filter, or from within its container");
    }
    check_filter(std::span(filter).first(length));
  }
}

}  // namespace gtime::inject
