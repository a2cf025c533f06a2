#include "base/log.hpp"

#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/guards.hpp"

namespace gtime {
namespace {

std::pair<dev_t, ino_t> identity_of_stderr() {
  struct stat status {};
  fstat(STDERR_FILENO, &status);
  return {status.st_dev, status.st_ino};
}

}  // namespace

bool has_original_stderr() noexcept {
  static const auto original = identity_of_stderr();
  return identity_of_stderr() == original;
}

void log_message(std::string_view message) noexcept {
  const ErrnoCancelGuard guard;
  if (!has_original_stderr()) return;
  sigset_t broken_pipe;
  sigset_t previous;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &previous);
  const auto piece = [](std::string_view text) {
    return iovec{const_cast<char*>(text.data()), text.size()};
  };
  const std::array line = {piece("gtime: "), piece(message), piece("\n")};
  if (writev(STDERR_FILENO, line.data(), line.size()) < 0 && errno == EPIPE) {
    const timespec no_wait{};
    sigtimedwait(&broken_pipe, nullptr, &no_wait);
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

}  // namespace gtime
