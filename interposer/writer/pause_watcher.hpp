#pragma once

#include <cstdint>
#include <filesystem>

namespace gtime {

// Applies `gtime pause` and `gtime resume` to this process. They append to the run's manifest.
class PauseWatcher {
 public:
  explicit PauseWatcher(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // Returns whether it has switched the timing.
  bool follow();

 private:
  std::filesystem::path folder_;
  uint64_t known_bytes_ = 0;
};

}  // namespace gtime
