#pragma once

// Guards for when the shim runs on one of the program's threads, which must not notice it.

#include <pthread.h>

#include <cerrno>
#include <clocale>
#include <utility>

namespace gtime {

// Keeps errno, and puts off a pthread_cancel until the shim's work is done.
class ErrnoCancelGuard {
 public:
  ErrnoCancelGuard() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_); }
  ErrnoCancelGuard(const ErrnoCancelGuard&) = delete;
  ErrnoCancelGuard& operator=(const ErrnoCancelGuard&) = delete;
  ~ErrnoCancelGuard() {
    pthread_setcancelstate(cancel_state_, nullptr);
    errno = errno_;
  }

 private:
  int errno_ = errno;
  int cancel_state_ = 0;
};

// Gives the thread the C locale, in which patterns were compiled, for a while.
class CLocaleGuard {
 public:
  CLocaleGuard()
      : c_locale_(newlocale(LC_ALL_MASK, "C", nullptr)), previous_(uselocale(c_locale_)) {}
  CLocaleGuard(const CLocaleGuard&) = delete;
  CLocaleGuard& operator=(const CLocaleGuard&) = delete;
  ~CLocaleGuard() {
    uselocale(previous_);
    freelocale(c_locale_);
  }

 private:
  locale_t c_locale_;
  locale_t previous_;
};

// Set while a thread is in a hook, so that entry points which call each other act once.
inline constinit thread_local bool inside_hook = false;

// Makes `call`, and lets any hook that it reaches pass straight on.
template <class Call>
auto call_without_hooks(const Call& call) {
  const bool nested = std::exchange(inside_hook, true);
  const auto result = call();
  inside_hook = nested;
  return result;
}

}  // namespace gtime
