#pragma once

#include <array>
#include <csignal>
#include <stdexcept>

namespace gtime {

// Puts off Ctrl-C, SIGTERM and SIGHUP until the objects that were made after this one have cleaned
// up, and then ends the process by that signal.
class DeferredInterruption {
 public:
  DeferredInterruption() {
    for (const int number : kSignals) {
      // As under nohup.
      if (std::signal(number, [](int got) { received_ = got; }) == SIG_IGN)
        std::signal(number, SIG_IGN);
    }
    // A write past the size limit then fails like any other.
    std::signal(SIGXFSZ, SIG_IGN);
  }
  DeferredInterruption(const DeferredInterruption&) = delete;
  DeferredInterruption& operator=(const DeferredInterruption&) = delete;
  ~DeferredInterruption() {
    if (received_ == 0) return;
    std::signal(received_, SIG_DFL);
    std::raise(received_);
  }

  static void check() {
    if (received_ != 0) throw std::runtime_error("interrupted");
  }

 private:
  static constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP};
  static inline volatile std::sig_atomic_t received_ = 0;
};

}  // namespace gtime
