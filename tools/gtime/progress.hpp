#pragma once

#include <chrono>
#include <cstdint>

namespace gtime {

// A progress bar on stderr, if that is a terminal. It is gone afterwards.
class ProgressBar {
 public:
  explicit ProgressBar(uint64_t total);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void advance(uint64_t amount);

 private:
  const uint64_t total_;
  const bool is_wanted_;
  const std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  uint64_t done_ = 0;
  int shown_percent_ = -1;
};

}  // namespace gtime
