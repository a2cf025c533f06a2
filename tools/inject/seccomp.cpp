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
#include <tuple>

#include "inject/shim_calls.hpp"
#include "os/files.hpp"

namespace gtime::inject {
namespace {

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
  for (const SystemCall& call : kShimCalls) {
    // The actions below an error kill, or raise SIGSYS.
    const auto action = static_cast<int32_t>(run_filter(filter, call.number).value_or(0));
    if (action >= static_cast<int32_t>(SECCOMP_RET_ERRNO)) continue;
    throw Refusal(fmt::format(
        "has a seccomp filter that may kill it for {}, which gtime needs; under systemd, set "
        "SystemCallErrorNumber=EPERM",
        call.name));
  }
}

// A process under a filter cannot read one. Those of one container or service have the same.
auto confinement_of(const std::filesystem::path& folder) {
  std::error_code error;
  return std::tuple(status_field(folder, "Seccomp"), status_field(folder, "Seccomp_filters"),
                    read_proc_file(folder / "cgroup"),
                    std::filesystem::read_symlink(folder / "ns/mnt", error));
}

}  // namespace

void check_seccomp(pid_t process, pid_t thread) {
  const std::filesystem::path folder = proc_folder(process, thread);
  if (const std::string mode = status_field(folder, "Seccomp"); mode.empty() || mode == "0") return;
  if (confinement_of(folder) == confinement_of("/proc/self")) return try_shim_calls();
  // Linux 4.4's PTRACE_SECCOMP_GET_FILTER.
  constexpr long kGetFilter = 0x420c;
  std::vector<sock_filter> filter(BPF_MAXINSNS);
  for (long index = 0;; ++index) {
    const long length = syscall(SYS_ptrace, kGetFilter, thread, index, filter.data());
    if (length < 0 && errno == ENOENT) return;
    if (length < 0) {
      throw Refusal(
          "has a seccomp filter, which could kill it for gtime's system calls. Attach as root on "
          "the host, which can read the filter, or from within its container");
    }
    check_filter(std::span(filter).first(length));
  }
}

}  // namespace gtime::inject
