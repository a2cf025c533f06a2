#include "gtime/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "config/settings.hpp"

namespace gtime {

ProgressBar::ProgressBar(uint64_t total)
    : total_(total),
      is_wanted_(isatty(STDERR_FILENO) == 1 && find_variable(environ, "TERM") != "dumb") {}

ProgressBar::~ProgressBar() {
  if (shown_percent_ >= 0) std::fputs("\r\x1b[K", stderr);
}

void ProgressBar::advance(uint64_t amount) {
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

}  // namespace gtime
