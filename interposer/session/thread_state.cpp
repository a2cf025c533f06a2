#include "session/thread_state.hpp"

#include <pthread.h>

#include "base/guards.hpp"
#include "session/session.hpp"
#include "vendor/generation.hpp"

namespace gtime {
namespace {

// A key rather than a thread_local destructor, whose registration takes the dynamic loader's lock.
pthread_key_t thread_exit_key() {
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    const int error = pthread_key_create(&created, [](void*) {
      // One from before a fork belongs to the parent's session.
      ThreadState* thread = std::exchange(ThreadState::current, nullptr);
      if (thread != nullptr && &thread->session == Session::current()) delete thread;
    });
    if (error != 0) throw std::system_error(error, std::generic_category(), "pthread_key_create");
    return created;
  }();
  return key;
}

}  // namespace

ThreadState* ThreadState::open() {
  if (current != nullptr && &current->session == Session::current()) return current;
  const ErrnoCancelGuard guard;
  Session* session = Session::open();
  if (session == nullptr) return nullptr;
  current = new ThreadState(session->make_thread_state());
  pthread_setspecific(thread_exit_key(), current);
  return current;
}

ThreadState* ThreadState::open_if_tracing() noexcept {
  const Session* session = Session::current();
  if (session == nullptr || session->phase() != Session::Phase::timing ||
      Generation::is_bypass(Generation::now()) ||
      (Window::is_paused() && Attachment::asked == nullptr))
    return nullptr;
  ThreadState* thread = nullptr;
  Session::run_or_give_up([&] { thread = open(); });
  return thread;
}

Origin ThreadState::update_origin() noexcept {
  // After a fork, the parent's session may have been left with its locks held.
  if (&session != Session::current() || session.phase() == Session::Phase::off) return {};
  if (!origins.is_up_to_date()) {
    const ErrnoCancelGuard guard;
    Session::run_or_give_up([&] {
      origins.update();
      cache.use_recording(origins.recording());
    });
  }
  Origin origin = origins.last();
  if (OpenCall::current == nullptr || origin.exclusion()) return origin;
  const int program_errno = errno;
  Session::run_or_give_up(
      [&] { origin.call = origins.mark_of(*OpenCall::current).bits & CallMark::kMask; });
  errno = program_errno;
  return origin;
}

}  // namespace gtime
