#include "inject/safe_point.hpp"

#include <dwarf.h>
#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <tuple>

#include "names/text.hpp"
#include "os/files.hpp"

namespace gtime::inject {
namespace {

// Linux makes these again after a stop, with the time that was left.
constexpr auto kRestartedWaits = std::to_array<int64_t>(
    {SYS_poll, SYS_ppoll, SYS_select, SYS_pselect6, SYS_nanosleep, SYS_clock_nanosleep, SYS_futex,
     SYS_wait4, SYS_waitid, SYS_pause, SYS_rt_sigsuspend, SYS_restart_syscall});
// These may have to be begun anew, with their whole timeout. The last is epoll_pwait2.
constexpr auto kOtherWaits =
    std::to_array<int64_t>({SYS_read, SYS_readv, SYS_recvfrom, SYS_recvmsg, SYS_accept, SYS_accept4,
                            SYS_rt_sigtimedwait, SYS_epoll_wait, SYS_epoll_pwait, 441});

// In DWARF's order. The last is the return address.
using Registers = std::array<uint64_t, 17>;
constexpr int kStackPointer = 7;
constexpr int kReturnAddress = 16;

enum class Step { went_out, was_outermost, is_unknown };

// Only the plain rules that compilers give. A signal's frame has others.
Step step_out(const RemoteProcess& process, Dwarf_CFI* tables, uint64_t file_address,
              Registers& registers) {
  Dwarf_Frame* found = nullptr;
  if (tables == nullptr || dwarf_cfi_addrframe(tables, file_address, &found) != 0)
    return Step::is_unknown;
  const std::unique_ptr<Dwarf_Frame, decltype(&free)> frame(found, free);
  bool is_signal = false;
  Dwarf_Op* rule = nullptr;
  size_t length = 0;
  if (dwarf_frame_info(found, nullptr, nullptr, &is_signal) != kReturnAddress || is_signal ||
      dwarf_frame_cfa(found, &rule, &length) != 0 || length != 1 || rule->atom != DW_OP_bregx ||
      rule->number >= registers.size())
    return Step::is_unknown;
  const uint64_t base = registers[rule->number] + rule->number2;
  for (int number = 0; number <= kReturnAddress; ++number) {
    std::array<Dwarf_Op, 3> room{};
    if (number == kStackPointer) continue;
    if (dwarf_frame_register(found, number, room.data(), &rule, &length) != 0)
      return Step::is_unknown;
    if (length == 0 && number == kReturnAddress) return Step::was_outermost;
    if (length == 0) continue;
    const bool is_saved =
        length == 2 && rule[0].atom == DW_OP_call_frame_cfa && rule[1].atom == DW_OP_plus_uconst;
    const auto saved = is_saved ? process.read<uint64_t>(base + rule[1].number) : std::nullopt;
    if (!saved) return Step::is_unknown;
    registers[number] = *saved;
  }
  registers[kStackPointer] = base;
  return Step::went_out;
}

}  // namespace

SafePoints::SafePoints(const RemoteProcess& process, RemoteObjects& objects)
    : process_(process), objects_(objects), syscall_(objects.glibc_function("syscall")) {}

// A call that has moved some of its bytes, such as a write, would end early.
bool SafePoints::is_plain_wait(const Call& call) const {
  if (call.number == SYS_recvfrom) return (call.arguments[3] & MSG_WAITALL) == 0;
  if (call.number == SYS_recvmsg) return (call.arguments[2] & MSG_WAITALL) == 0;
  // glibc waits for its own locks with FUTEX_WAIT, and for the program's conditions with the other.
  if (call.number == SYS_futex) {
    return (call.arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET ||
           call.address - syscall_.address <= syscall_.size;
  }
  return std::ranges::count(kRestartedWaits, call.number) +
             std::ranges::count(kOtherWaits, call.number) >
         0;
}

std::vector<pid_t> SafePoints::candidates() const {
  enum class Kind { restarted_wait, other_wait, running };
  std::vector<std::tuple<Kind, bool, pid_t>> ranked;
  for (const pid_t thread : numbers_in(proc_folder(process_.pid()) / "task")) {
    // The call's number, its six arguments, the stack pointer and the address; or "running".
    const std::string line = read_proc_file(proc_folder(process_.pid(), thread) / "syscall");
    const std::vector<std::string_view> fields = split(line, " \n");
    const auto number = [&](size_t at) { return std::strtoull(fields[at].data(), nullptr, 0); };
    constexpr size_t kFields = 9;
    Kind kind = Kind::running;
    if (fields.size() == kFields) {
      const Call call{static_cast<int64_t>(number(0)),
                      {number(1), number(2), number(3), number(4)},
                      number(kFields - 1)};
      if (!is_plain_wait(call)) continue;
      kind = std::ranges::count(kRestartedWaits, call.number) > 0 ? Kind::restarted_wait
                                                                  : Kind::other_wait;
    } else if (fields.size() > 1) {
      continue;
    }
    // The main thread gets most signals.
    ranked.emplace_back(kind, thread == process_.pid(), thread);
  }
  std::ranges::sort(ranked);
  std::vector<pid_t> threads;
  threads.reserve(ranked.size());
  for (const auto& [kind, is_main, thread] : ranked) threads.push_back(thread);
  return threads;
}

bool SafePoints::is_allocator(const RemoteObject& object) {
  const auto [known, is_new] = allocators_.try_emplace(&object);
  if (is_new) known->second = !object.is_glibc() && object.find_export("malloc");
  return known->second;
}

bool SafePoints::has_stack_room(uintptr_t stack_pointer) const {
  constexpr uintptr_t kNeededBytes = 32 << 10;
  const Mapping* stack = process_.mapping_at(stack_pointer);
  return stack != nullptr &&
         (stack->path == "[stack]" || stack_pointer - stack->begin >= kNeededBytes);
}

SafePoints::Verdict SafePoints::judge(const user_regs_struct& stopped, bool is_blocked,
                                      bool may_read_tables) {
  const Call call{static_cast<int64_t>(stopped.orig_rax),
                  {stopped.rdi, stopped.rsi, stopped.rdx, stopped.r10},
                  stopped.rip};
  if ((is_blocked && !is_plain_wait(call)) || !has_stack_room(stopped.rsp)) return Verdict::unsafe;
  Registers registers = {stopped.rax, stopped.rdx, stopped.rcx, stopped.rbx, stopped.rsi,
                         stopped.rdi, stopped.rbp, stopped.rsp, stopped.r8,  stopped.r9,
                         stopped.r10, stopped.r11, stopped.r12, stopped.r13, stopped.r14,
                         stopped.r15, stopped.rip};
  // From the innermost: g for a frame of glibc's, and p for a run of the program's.
  std::string frames;
  constexpr int kMaxFrames = 512;
  Step step = Step::went_out;
  for (int depth = 0; depth < kMaxFrames && step == Step::went_out; ++depth) {
    // A return address may lie past the end of its function.
    const uint64_t address = registers[kReturnAddress] - (depth > 0 || is_blocked ? 1 : 0);
    RemoteObject* object = objects_.containing(address);
    if (object == nullptr || object->is_loader() || is_allocator(*object)) return Verdict::unsafe;
    if (!may_read_tables && !object->has_read_unwind_tables()) return Verdict::needs_tables;
    if (object->is_glibc() || !frames.ends_with('p')) frames += object->is_glibc() ? 'g' : 'p';
    step = step_out(process_, object->unwind_tables(), address - object->bias(), registers);
  }
  // glibc may only be waiting for the program, and have started the thread; _start comes last. Any
  // other frame of its own has called back, perhaps under a lock.
  if (is_blocked) frames.erase(0, frames.find('p'));
  constexpr std::array kSafe = {"pg", "pgg", "pgp", "pggp"};
  return step == Step::was_outermost && std::ranges::count(kSafe, frames) > 0 ? Verdict::safe
                                                                              : Verdict::unsafe;
}

}  // namespace gtime::inject
