#include "attach/connect.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <thread>

#include "attach/prefetch.hpp"
#include "common/shim.hpp"
#include "inject/injector.hpp"
#include "os/host.hpp"
#include "recorder/process_name.hpp"

namespace gtime::attach {
namespace {

using namespace std::chrono_literals;
using inject::Refusal;

// The shim searches the variables of all libraries first.
constexpr auto kStartWait = 20s;

// Loads the shim from a process with a name and a session of its own. So nothing that stops or
// kills this command finds the program's thread stopped.
class LoadingProcess {
 public:
  LoadingProcess(pid_t target, const std::filesystem::path& shim) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw inject::refusal_for(target, errno);
    answer_ = Descriptor(ends[0]);
    const Descriptor answering(ends[1]);
    pid_ = fork();
    if (pid_ < 0) throw inject::refusal_for(target, errno);
    if (pid_ > 0) return;
    setsid();
    close_descriptors_except({answering.get()});
    rename_process(fmt::format("attach-{}", target));
    try {
      inject::check_kind(target, read_memory_map(inject::live_folder(target)));
      inject::load_shim(target, shim);
    } catch (const std::exception& error) {
      _exit(dprintf(answering.get(), "%s", error.what()) > 0 ? 0 : 1);
    }
    _exit(0);
  }

  // Throws Refusal.
  void await() const {
    std::array<char, 2048> refusal{};
    const ssize_t bytes = read(answer_.get(), refusal.data(), refusal.size() - 1);
    int status = 0;
    waitpid(pid_, &status, 0);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS)
      throw Refusal("has a seccomp filter that would kill it for gtime's system calls");
    if (bytes > 0) throw Refusal(refusal.data());
  }

 private:
  Descriptor answer_;
  pid_t pid_ = -1;
};

// For a process with the shim, or without.
void check_can_answer(pid_t pid) {
  if (inject::status_field(inject::live_folder(pid), "State").starts_with('T'))
    throw Refusal(fmt::format("is stopped; let it go on with: kill -CONT {}", pid));
  constexpr rlim_t kLeastFileBytes = 4 * kAttachMessagesOffset;
  rlimit limit{};
  if (prlimit(pid, RLIMIT_FSIZE, nullptr, &limit) == 0 && limit.rlim_cur < kLeastFileBytes)
    throw Refusal(fmt::format(
        "may write only small files; raise that with: prlimit -p {} --fsize=unlimited", pid));
}

Connection await_connection(pid_t pid) {
  const ProcessIdentity identity = other_process(pid);
  for (const auto deadline = std::chrono::steady_clock::now() + kStartWait;
       std::chrono::steady_clock::now() < deadline; std::this_thread::sleep_for(5ms)) {
    if (std::optional<Connection> found = Connection::find(pid)) return std::move(*found);
    if (!is_alive(identity).value_or(true)) throw inject::refusal_for(pid, ESRCH);
  }
  throw Refusal("has loaded gtime, which does not answer; it may be out of threads or memory");
}

}  // namespace

Connected connect_to(const std::vector<pid_t>& targets, bool may_load_shim) {
  Connected connected;
  const auto unless_refused = [&](pid_t pid, const auto& work) {
    try {
      work();
    } catch (const Refusal& refusal) {
      connected.refusals[pid] = refusal.what();
    }
  };
  std::map<pid_t, std::optional<LoadingProcess>> starting;
  for (const pid_t pid : targets) {
    unless_refused(pid, [&] {
      check_can_answer(pid);
      if (std::optional<Connection> found = Connection::find(pid))
        return connected.connections.push_back(std::move(*found));
      starting.emplace(
          pid, may_load_shim ? std::optional(LoadingProcess(pid, find_shim())) : std::nullopt);
    });
  }
  if (may_load_shim) prefetch_unwind_tables(targets);
  for (const auto& entry : starting) {
    unless_refused(entry.first, [&] {
      if (entry.second) entry.second->await();
      connected.connections.push_back(await_connection(entry.first));
    });
  }
  return connected;
}

}  // namespace gtime::attach
