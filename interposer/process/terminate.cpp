// Python's process pools end their idle workers with SIGTERM the moment that the last result is
// in. The shim installs no signal handlers, so such a worker would die with its last launches
// unwritten. Instead, the sender lets one write go by first.

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "base/guards.hpp"
#include "process/next_function.hpp"
#include "writer/run_writer.hpp"

namespace gtime {
namespace {

constinit NextFunction<int(pid_t, int)> next_kill("kill");

// Nothing here allocates: kill may be called from a signal handler.
template <class... Arguments>
int open_formatted(int folder, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  std::array<char, 64> path{};
  fmt::format_to_n(path.data(), path.size() - 1, format, std::forward<Arguments>(arguments)...);
  return openat(folder, path.data(), O_RDONLY | O_CLOEXEC);
}

bool is_write_thread(int tasks, const char* task) {
  const int file = open_formatted(tasks, "{}/comm", task);
  if (file < 0) return false;
  std::array<char, 32> name{};
  const bool named = read(file, name.data(), name.size() - 1) > 0;
  close(file);
  return named && std::string_view(name.data()).starts_with(RunWriter::kThreadName);
}

bool is_being_timed(pid_t process) {
  const int tasks = open_formatted(AT_FDCWD, "/proc/{}/task", process);
  if (tasks < 0) return false;
  alignas(dirent64) std::array<char, 1024> entries;
  bool found = false;
  for (long size = 0;
       !found && (size = syscall(SYS_getdents64, tasks, entries.data(), entries.size())) > 0;) {
    for (long at = 0; at < size && !found;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      found = entry->d_name[0] != '.' && is_write_thread(tasks, entry->d_name);
      at += entry->d_reclen;
    }
  }
  close(tasks);
  return found;
}

void await_last_write(pid_t process) {
  // One wait serves all the workers of a pool.
  static constinit std::atomic<Deadline> served_until = Deadline();
  const ErrnoCancelGuard guard;
  if (std::chrono::steady_clock::now() < served_until.load() || !is_being_timed(process)) return;
  std::this_thread::sleep_for(2 * RunWriter::kCollectInterval);
  served_until = std::chrono::steady_clock::now() + RunWriter::kCollectInterval;
}

__attribute__((constructor)) void find_kill() { next_kill.get(); }

}  // namespace
}  // namespace gtime

GTIME_EXPORT int kill(pid_t process, int signal) noexcept {
  if (signal == SIGTERM && process > 0) gtime::await_last_write(process);
  return gtime::next_kill.get()(process, signal);
}
