#include "doctor/workspace.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <optional>

#include "config/settings.hpp"
#include "os/files.hpp"

namespace gtime::doctor {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

// A process that is stuck inside the driver outlives even SIGKILL.
constexpr std::chrono::seconds kKillGrace{2};
constexpr int kCannotStart = 127;

fs::path make_folder() {
  const std::string_view named = find_variable(environ, "TMPDIR").value_or("");
  const fs::path parent = fs::absolute(named.empty() ? "/tmp" : named);
  std::string folder = parent / "gtime-doctor-XXXXXX";
  if (mkdtemp(folder.data()) != nullptr) return folder;
  throw fmt::system_error(errno, "TMPDIR: cannot create a folder in {}", parent.native());
}

bool is_ignored(int signal) {
  struct sigaction action {};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

bool redirect(int descriptor, const fs::path& file) {
  const int opened = open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  return opened >= 0 && dup2(opened, descriptor) >= 0;
}

pid_t spawn_self(std::vector<std::string> arguments, const fs::path& output, const fs::path& errors,
                 const sigset_t& mask) {
  std::string program = fs::read_symlink("/proc/self/exe");
  std::vector<char*> argv{program.data()};
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  const pid_t child = fork();
  if (child < 0) throw fmt::system_error(errno, "cannot start a process");
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  if (redirect(STDOUT_FILENO, output) && redirect(STDERR_FILENO, errors)) {
    execv(argv[0], argv.data());
  }
  _exit(kCannotStart);
}

// No status at the timeout, or once a signal other than SIGCHLD has set `interruption`.
std::optional<int> await(pid_t child, std::chrono::seconds timeout, const sigset_t& watched,
                         int& interruption) {
  constexpr timespec kStep{0, 100'000'000};
  const Clock::time_point deadline = Clock::now() + timeout;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (Clock::now() >= deadline) return std::nullopt;
    const int received = sigtimedwait(&watched, nullptr, &kStep);
    if (received > 0 && received != SIGCHLD) {
      interruption = received;
      return std::nullopt;
    }
  }
  return status;
}

std::string failure_of(int status) {
  if (WIFSIGNALED(status)) {
    return fmt::format("died by signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
  }
  return status == 0 ? "" : fmt::format("ended with status {}", WEXITSTATUS(status));
}

}  // namespace

Workspace::Workspace() : folder_(make_folder()) {
  // An ignored SIGCHLD would discard the children's statuses.
  signal(SIGCHLD, SIG_DFL);
  sigemptyset(&watched_);
  for (const int each : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
    if (!is_ignored(each)) sigaddset(&watched_, each);
  }
  sigprocmask(SIG_BLOCK, &watched_, &original_mask_);
}

Workspace::~Workspace() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

ChildEnd Workspace::run_self(std::vector<std::string> arguments,
                             std::chrono::seconds timeout) const {
  const fs::path output = folder_ / "stdout";
  const fs::path errors = folder_ / "stderr";
  const pid_t child = spawn_self(std::move(arguments), output, errors, original_mask_);
  int interruption = 0;
  const std::optional<int> status = await(child, timeout, watched_, interruption);
  if (!status) {
    kill(child, SIGKILL);
    await(child, kKillGrace, watched_, interruption);
  }
  if (interruption != 0) {
    raise(interruption);  // stays pending until the destructor
    throw std::runtime_error("interrupted");
  }
  return {.failure = status ? failure_of(*status)
                            : fmt::format("did not end in {} s; --timeout gives it longer",
                                          timeout.count()),
          .output = read_file(output),
          .errors = read_file(errors)};
}

}  // namespace gtime::doctor
