#include "objects/fork_delay.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdint>

namespace gtime {
namespace {

constinit std::atomic<int> delaying_threads = 0;
constinit std::atomic<int> forking_threads = 0;
constinit std::atomic<uint64_t> forks_begun = 0;
constinit std::atomic<uint64_t> fork_given_up_on = 0;
// Counts this thread's own fork too, whose handlers must not wait for it.
constinit thread_local int depth = 0;

// Either side may hold a lock of the program's that the other needs, so neither waits for ever.
bool await_none(const std::atomic<int>& threads) {
  constexpr int kMaxSleeps = 5000;
  constexpr timespec kSleep{0, 50'000};
  const int program_errno = errno;
  int sleeps = 0;
  // The bare call, since a thread could be cancelled in glibc's.
  for (; sleeps < kMaxSleeps && threads > 0; ++sleeps) syscall(SYS_nanosleep, &kSleep, nullptr);
  errno = program_errno;
  return sleeps < kMaxSleeps;
}

void before_fork() {
  ++forks_begun;
  ++forking_threads;
  if (depth++ == 0) await_none(delaying_threads);
}

void after_fork_in_parent() {
  --depth;
  --forking_threads;
}

void after_fork_in_child() {
  delaying_threads = --depth > 0 ? 1 : 0;
  forking_threads = 0;
}

__attribute__((constructor)) void watch_forks() {
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

}  // namespace

ForkDelay::ForkDelay() {
  if (depth++ > 0) return;
  ++delaying_threads;
  while (forking_threads > 0 && fork_given_up_on != forks_begun) {
    --delaying_threads;
    if (!await_none(forking_threads)) fork_given_up_on = forks_begun.load();
    ++delaying_threads;
  }
}

ForkDelay::~ForkDelay() {
  if (--depth == 0) --delaying_threads;
}

}  // namespace gtime
