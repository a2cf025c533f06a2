#pragma once

#include "core/startup.hpp"

namespace gtime {

// Creates or joins the process's run, beside its folder if that holds another, and returns where.
// Throws std::runtime_error.
std::filesystem::path enter_run(const Startup& startup, const ProcessInfo& process);

// Follows gtime pause and gtime resume, which add to the run's manifest.
class PauseFollower {
 public:
  explicit PauseFollower(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // Returns whether it has switched the timing.
  bool follow();

 private:
  std::filesystem::path folder_;
  uint64_t known_bytes_ = 0;
};

}  // namespace gtime
