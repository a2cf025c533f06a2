#include "core/manners.hpp"

#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <system_error>

#include "config/settings.hpp"

namespace gtime {
namespace {

// Enough to demangle the longest name; only the pages that get used cost memory.
constexpr size_t kStackBytes = size_t{8} << 20;

std::pair<dev_t, ino_t> identity_of_stderr() {
  struct stat status {};
  fstat(STDERR_FILENO, &status);
  return {status.st_dev, status.st_ino};
}

struct IsolatedWork {
  const std::function<void()>& work;
  std::exception_ptr failure;
};

void* run_isolated(void* argument) {
  auto& isolated = *static_cast<IsolatedWork*>(argument);
  const PlainLocale plain;
  try {
    isolated.work();
  } catch (...) {
    isolated.failure = std::current_exception();
  }
  return nullptr;
}

}  // namespace

Unobtrusive::Unobtrusive() : errno_(errno) {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
}

Unobtrusive::~Unobtrusive() {
  pthread_setcancelstate(cancel_state_, nullptr);
  errno = errno_;
}

bool has_original_stderr() noexcept {
  static const auto original = identity_of_stderr();
  return identity_of_stderr() == original;
}

void say(std::string_view message) noexcept {
  const Unobtrusive unobtrusive;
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

long number_in_environment(const char* variable) {
  const std::string value(find_variable(environ, variable).value_or("0"));
  return std::strtol(value.c_str(), nullptr, 10);
}

pthread_t start_thread(const char* name, void* (*body)(void*), void* argument) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, body, argument);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  pthread_attr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start a thread");
  if (name != nullptr) pthread_setname_np(thread, name);
  return thread;
}

void run_in_isolation(const std::function<void()>& work) {
  IsolatedWork isolated{work, nullptr};
  pthread_join(start_thread(nullptr, run_isolated, &isolated), nullptr);
  if (isolated.failure) std::rethrow_exception(isolated.failure);
}

}  // namespace gtime
