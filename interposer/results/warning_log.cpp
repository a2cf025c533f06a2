#include "results/warning_log.hpp"

#include <algorithm>

#include "base/log.hpp"

namespace gtime {

void WarningLog::warn(const std::string& message) {
  constexpr size_t kMaxWarnings = 32;
  {
    const std::lock_guard lock(mutex_);
    if (warnings_.size() == kMaxWarnings || std::ranges::count(warnings_, message) > 0) return;
    warnings_.push_back(message);
  }
  log_message(message);
}

std::vector<std::string> WarningLog::all() const {
  const std::lock_guard lock(mutex_);
  return warnings_;
}

}  // namespace gtime
