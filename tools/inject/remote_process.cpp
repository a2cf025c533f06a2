#include "inject/remote_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "names/text.hpp"
#include "os/files.hpp"

namespace gtime::inject {

Refusal refusal_for(pid_t pid, int error) {
  if (error == ENOENT || error == ESRCH) return Refusal("has ended");
  if (error != EACCES && error != EPERM)
    return Refusal(fmt::format("cannot be attached to: {}", std::strerror(error)));
  const bool is_own = std::atol(status_field(proc_folder(pid), "Uid").c_str()) == geteuid();
  // Linux then gives its files there to root.
  if (struct stat file{}; is_own && stat((proc_folder(pid) / "status").c_str(), &file) == 0 &&
                          file.st_uid != geteuid()) {
    return Refusal(
        "is not dumpable, as after setuid, which hides it from its own user; use sudo gtime "
        "attach, or have it call prctl(PR_SET_DUMPABLE, 1)");
  }
  const long yama = std::atol(read_proc_file("/proc/sys/kernel/yama/ptrace_scope").c_str());
  constexpr long kNoAttach = 3;
  const char* remedy =
      yama == kNoAttach ? "kernel.yama.ptrace_scope is 3, which forbids it until the next boot"
      : geteuid() == 0  ? "in a container, add --cap-add SYS_PTRACE, or attach from the host"
      : !is_own         ? "it is another user's, so use sudo"
      : yama > 0        ? "use sudo, or set kernel.yama.ptrace_scope to 0"
                        : "use sudo";
  return Refusal(fmt::format(
      "needs the rights of a debugger: {}. Its own user needs none if it is started with gtime-run "
      "--paused",
      remedy));
}

std::filesystem::path proc_folder(pid_t pid) { return fmt::format("/proc/{}", pid); }

std::filesystem::path proc_folder(pid_t pid, pid_t thread) {
  return fmt::format("/proc/{}/task/{}", pid, thread);
}

std::filesystem::path live_folder(pid_t pid) {
  if (!status_field(proc_folder(pid), "State").starts_with('Z')) return proc_folder(pid);
  const std::vector<pid_t> threads = numbers_in(proc_folder(pid) / "task");
  return threads.size() > 1 ? proc_folder(pid, threads[1]) : proc_folder(pid);
}

std::string status_field(const std::filesystem::path& folder, std::string_view name) {
  const std::string status = read_proc_file(folder / "status");
  for (const std::string_view line : split(status, "\n")) {
    if (line.starts_with(name) && line.substr(name.size()).starts_with(':'))
      return std::string(trimmed(line.substr(name.size() + 1)));
  }
  return {};
}

std::vector<pid_t> numbers_in(const std::filesystem::path& folder) {
  std::vector<pid_t> numbers;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.find_first_not_of("0123456789") == std::string::npos)
      numbers.push_back(std::stoi(name));
  }
  return numbers;
}

RemoteProcess::RemoteProcess(pid_t pid)
    : pid_(pid), memory_(open((live_folder(pid) / "mem").c_str(), O_RDWR | O_CLOEXEC)) {
  if (!memory_) throw refusal_for(pid, errno);
  read_map();
}

void RemoteProcess::read_map() {
  try {
    map_ = read_memory_map(live_folder(pid_));
  } catch (const std::system_error& error) {
    throw refusal_for(pid_, error.code().value());
  }
  if (map_.empty()) throw refusal_for(pid_, ESRCH);
}

const Mapping* RemoteProcess::mapping_at(uintptr_t address) const {
  const auto found = std::ranges::upper_bound(map_, address, {}, &Mapping::end);
  return found != map_.end() && found->contains(address) ? &*found : nullptr;
}

bool RemoteProcess::try_read(uintptr_t address, void* bytes, size_t size) const {
  return std::cmp_equal(pread(memory_.get(), bytes, size, static_cast<off_t>(address)), size);
}

std::string RemoteProcess::read_text(uintptr_t address) const {
  std::array<char, 512> text{};
  // It may end just before memory that is not there.
  try_read(address, text.data(), text.size() - 1);
  return text.data();
}

void RemoteProcess::write(uintptr_t address, const void* bytes, size_t size) const {
  const ssize_t written = pwrite(memory_.get(), bytes, size, static_cast<off_t>(address));
  if (std::cmp_not_equal(written, size)) throw refusal_for(pid_, written < 0 ? errno : ESRCH);
}

}  // namespace gtime::inject
