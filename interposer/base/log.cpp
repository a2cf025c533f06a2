#include "base/log.hpp"

#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <exception>
#include <tuple>

#include "base/guards.hpp"
#include "base/signal_guard.hpp"
#include "base/threads.hpp"
#include "os/descriptors.hpp"

namespace gtime {
namespace {

std::pair<dev_t, ino_t> identity_of_stderr() {
  struct stat status {};
  fstat(STDERR_FILENO, &status);
  return {status.st_dev, status.st_ino};
}

void print_line(std::string_view message) {
  if (!has_original_stderr()) return;
  const SignalDiscardGuard broken_pipe(SIGPIPE);
  const SignalDiscardGuard past_file_size_limit(SIGXFSZ);
  const auto piece = [](std::string_view text) {
    return iovec{const_cast<char*>(text.data()), text.size()};
  };
  const std::array line = {piece("gtime: "), piece(message), piece("\n")};
  std::ignore = writev(STDERR_FILENO, line.data(), line.size());
}

}  // namespace

bool has_original_stderr() noexcept {
  static const auto original = identity_of_stderr();
  return identity_of_stderr() == original;
}

void log_message(std::string_view message) noexcept {
  if (is_log_muted) return;
  const ErrnoCancelGuard guard;
  // A process that launches nothing gets no thread.
  if (!has_started_threads()) return print_line(message);
  // In a copy of the table, no thread can replace stderr between the check and the write.
  const auto print_from_copy = [](void* text) -> void* {
    unshare_descriptors(STDERR_FILENO + 1);
    print_line(*static_cast<std::string_view*>(text));
    return nullptr;
  };
  try {
    pthread_join(start_thread(nullptr, print_from_copy, &message), nullptr);
  } catch (const std::exception&) {
    print_line(message);
  }
}

}  // namespace gtime
