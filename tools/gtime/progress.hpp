#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "config/settings.hpp"

namespace gtime {

// A progress bar on stderr, if that is a terminal. It is gone afterwards.
class ProgressBar {
 public:
  explicit ProgressBar(uint64_t total) : total_(total) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (shown_percent_ >= 0) std::fputs("\r\x1b[K", stderr);
  }

  void advance(uint64_t amount) {
    constexpr int kWidth = 20;
    // A live run grows while it is read.
    done_ = std::min(total_, done_ + amount);
    if (!is_wanted_ || done_ == 0 || done_ == total_) return;
    const auto percent = static_cast<int>(100 * done_ / total_);
    if (std::exchange(shown_percent_, percent) == percent) return;
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - began_;
    const double left_s =
        spent.count() * static_cast<double>(total_ - done_) / static_cast<double>(done_);
    fmt::print(stderr, "\r[{:<{}}] {:>2}%, {:.0f} s left\x1b[K",
               std::string(kWidth * percent / 100, '#'), kWidth, percent, left_s);
  }

 private:
  const uint64_t total_;
  const bool is_wanted_ = isatty(STDERR_FILENO) == 1 && find_variable(environ, "TERM") != "dumb";
  const std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  uint64_t done_ = 0;
  int shown_percent_ = -1;
};

}  // namespace gtime
