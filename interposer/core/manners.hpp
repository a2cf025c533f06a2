#pragma once

// How the shim avoids disturbing the program whose threads it borrows.

#include <pthread.h>

#include <clocale>
#include <functional>
#include <string_view>

namespace gtime {

// Keeps errno, and puts off a pthread_cancel until the shim's work is done.
class Unobtrusive {
 public:
  Unobtrusive();
  Unobtrusive(const Unobtrusive&) = delete;
  Unobtrusive& operator=(const Unobtrusive&) = delete;
  ~Unobtrusive();

 private:
  int errno_;
  int cancel_state_ = 0;
};

// Gives the thread the C locale, in which patterns were compiled, for a while.
class PlainLocale {
 public:
  PlainLocale() : plain_(newlocale(LC_ALL_MASK, "C", nullptr)), previous_(uselocale(plain_)) {}
  PlainLocale(const PlainLocale&) = delete;
  PlainLocale& operator=(const PlainLocale&) = delete;
  ~PlainLocale() {
    uselocale(previous_);
    freelocale(plain_);
  }

 private:
  locale_t plain_;
  locale_t previous_;
};

// False once the program has put another file there, which may be one that holds its data. The
// first call notes which file it is.
bool has_original_stderr() noexcept;

// Prints "gtime: MESSAGE" on the original stderr, without stdio and without raising SIGPIPE.
void say(std::string_view message) noexcept;

// Reads a variable of the driver's as the driver does: 0 unless it starts with a number.
long number_in_environment(const char* variable);

// Starts a thread that takes none of the program's signals. Throws std::system_error.
pthread_t start_thread(const char* name, void* (*body)(void*), void* argument);

// Runs `work` to its end with a large stack and the C locale, whatever the caller has.
void run_in_isolation(const std::function<void()>& work);

}  // namespace gtime
