#include "inject/loader_thread.hpp"

#include <cpuid.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <thread>

#include "inject/loader_stub.h"
#include "inject/safe_point.hpp"
#include "inject/seccomp.hpp"
#include "names/text.hpp"

extern "C" const char gtime_loader_stub[], gtime_loader_stub_end[];

namespace gtime::inject {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kSafePointWait = 3s;
constexpr auto kThreadWait = 3s;
// A constructor of the program's may hold the loader's lock for long.
constexpr auto kCallWait = 20s;

struct Mailbox {
  uint64_t owner;  // the process's id while the thread runs; a forked child has its parent's
  uint64_t is_due;
  uint64_t function;  // null to end the thread
  std::array<uint64_t, 4> arguments;
  uint64_t result;
  std::array<char, LoaderThread::kMaxTextBytes + 1> text;
};
static_assert(offsetof(Mailbox, owner) == GTIME_MAILBOX_OWNER &&
              offsetof(Mailbox, is_due) == GTIME_MAILBOX_IS_DUE &&
              offsetof(Mailbox, function) == GTIME_MAILBOX_FUNCTION &&
              offsetof(Mailbox, arguments) == GTIME_MAILBOX_ARGUMENTS &&
              offsetof(Mailbox, result) == GTIME_MAILBOX_RESULT);

template <class IsDone>
bool await(Clock::duration longest, const IsDone& is_done) {
  for (const auto deadline = Clock::now() + longest; !is_done();
       std::this_thread::sleep_for(100us)) {
    if (Clock::now() > deadline) return false;
  }
  return true;
}

// There is no other memory to be had before the thread runs, and none that outlives this process.
uintptr_t find_padding(const std::vector<RemoteObject*>& libraries, uint32_t flags, size_t bytes) {
  for (const RemoteObject* library : libraries) {
    if (const auto padding = library->find_padding(flags, bytes)) return *padding;
  }
  throw Refusal("has no library with room for the code that loads gtime");
}

void check_processor(pid_t pid) {
  unsigned unused = 0;
  unsigned features = 0;
  if (__get_cpuid(1, &unused, &unused, &features, &unused) == 0 || (features & bit_OSXSAVE) == 0)
    throw Refusal("runs on a processor without XSAVE; start it with gtime-run --paused");
  if (status_field(proc_folder(pid), "x86_Thread_features").find("shstk") != std::string::npos)
    throw Refusal("has a shadow stack, which forbids the call; start it with gtime-run --paused");
}

}  // namespace

LoaderThread::LoaderThread(RemoteProcess& process, RemoteObjects& objects)
    : process_(process), objects_(objects) {
  check_processor(process.pid());
  const std::string pids = status_field(proc_folder(process.pid()), "NSpid");
  pid_there_ = pids.empty() ? process.pid() : std::stoull(std::string(split(pids, "\t ").back()));

  std::string code(gtime_loader_stub, gtime_loader_stub_end);
  const std::vector<RemoteObject*> libraries = objects.libraries();
  mailbox_ = find_padding(libraries, PF_R | PF_W, sizeof(Mailbox));
  const auto set = [&](size_t offset, uintptr_t address) {
    std::memcpy(&code[offset], &address, sizeof address);
  };
  set(GTIME_STUB_MAILBOX, mailbox_);
  set(GTIME_STUB_PTHREAD_CREATE, objects.glibc_function("pthread_create").address);
  set(GTIME_STUB_PTHREAD_JOIN, objects.glibc_function("pthread_join").address);
  set(GTIME_STUB_PTHREAD_DETACH, objects.glibc_function("pthread_detach").address);
  set(GTIME_STUB_ERRNO_LOCATION, objects.glibc_function("__errno_location").address);

  await_earlier_thread();
  const Mailbox empty{};
  process.write(mailbox_, &empty, sizeof empty);
  start(find_padding(libraries, PF_R | PF_X, code.size()), code);
  if (!await(kThreadWait, [&] { return is_running(); })) {
    process_.read_map();
    throw Refusal("could not start a thread; it may be at its limit on threads or memory");
  }
}

LoaderThread::~LoaderThread() {
  try {
    if (!is_in_call_) post(0, {last_function_});
  } catch (const Refusal&) {
    // It has ended with its process.
  }
}

bool LoaderThread::is_running() const {
  return process_.read<uint64_t>(mailbox_ + GTIME_MAILBOX_OWNER) == pid_there_;
}

// That of a gtime attach that was killed.
void LoaderThread::await_earlier_thread() const {
  if (!await(kThreadWait, [&] { return !is_running(); }))
    throw Refusal("is still loading gtime for an earlier attach; try again later");
}

void LoaderThread::start(uintptr_t code_address, const std::string& code) {
  SafePoints points(process_, objects_);
  const auto try_thread = [&](pid_t id) {
    // Once more if the tables were missing.
    for (int attempt = 0; attempt < 2; ++attempt) {
      std::optional<StoppedThread> thread(std::in_place, process_.pid(), id);
      if (!thread->is_usable()) return false;
      const user_regs_struct registers = thread->registers();
      const bool is_blocked = thread->was_blocked();
      const SafePoints::Verdict verdict = points.judge(registers, is_blocked, false);
      if (verdict == SafePoints::Verdict::safe) {
        check_seccomp(process_.pid(), id);
        return thread->run_stub(code_address, code, GTIME_STUB_ENTRY);
      }
      thread.reset();
      if (verdict == SafePoints::Verdict::unsafe ||
          points.judge(registers, is_blocked, true) != SafePoints::Verdict::safe)
        break;
    }
    return false;
  };
  const auto deadline = Clock::now() + kSafePointWait;
  // Ever more rarely, since a stop may begin a wait's timeout anew.
  for (auto sleep = 1ms; Clock::now() < deadline; sleep += sleep / 8 + 1ms) {
    if (std::ranges::any_of(points.candidates(), try_thread)) return;
    std::this_thread::sleep_for(sleep);
    process_.read_map();
  }
  throw Refusal(
      "had no thread at a point where a library can safely be loaded, and goes on as it was; try "
      "again, or start it with gtime-run --paused");
}

void LoaderThread::post(uintptr_t function, std::array<uint64_t, 4> arguments) const {
  process_.write(mailbox_ + GTIME_MAILBOX_FUNCTION, &function, sizeof function);
  process_.write(mailbox_ + GTIME_MAILBOX_ARGUMENTS, arguments.data(), sizeof arguments);
  const uint8_t is_due = 1;
  process_.write(mailbox_ + GTIME_MAILBOX_IS_DUE, &is_due, sizeof is_due);
}

uint64_t LoaderThread::call(std::string_view glibc_function, std::array<uint64_t, 4> arguments) {
  post(objects_.glibc_function(glibc_function).address, arguments);
  is_in_call_ = true;
  const auto has_returned = [&] {
    return process_.read<uint8_t>(mailbox_ + GTIME_MAILBOX_IS_DUE) == 0;
  };
  await(kCallWait, [&] { return has_returned() || !is_running(); });
  if (!has_returned()) {
    process_.read_map();
    throw Refusal(
        "did not get to load gtime, as when it is loading a library or calls exec; try again");
  }
  is_in_call_ = false;
  return process_.read<uint64_t>(mailbox_ + GTIME_MAILBOX_RESULT).value_or(0);
}

uintptr_t LoaderThread::put_text(const std::string& text) {
  const uintptr_t address = mailbox_ + offsetof(Mailbox, text);
  process_.write(address, text.substr(0, kMaxTextBytes).c_str(),
                 std::min(text.size(), kMaxTextBytes) + 1);
  return address;
}

}  // namespace gtime::inject
