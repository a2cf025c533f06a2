#pragma once

#include <mutex>
#include <string>
#include <vector>

namespace gtime {

// The warnings that a process has printed, kept so that its report can repeat them. Thread-safe.
class WarningLog {
 public:
  // Prints the message, unless it has done so before.
  void warn(const std::string& message);
  std::vector<std::string> all() const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> warnings_;
};

}  // namespace gtime
