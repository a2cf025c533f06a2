#pragma once

// The types of <gtime/timer.hpp> that all backends share.

#include <chrono>
#include <stdexcept>
#include <string>

namespace gtime {

enum class TimerBackend { host, cuda, hip };

enum class RecordFlags : unsigned {
  none = 0,
  // On a capturing stream the record becomes a node of the graph. On any other it changes nothing.
  external = 1,
};

class TimerError : public std::runtime_error {
 public:
  explicit TimerError(const std::string& message, int runtime_code = 0)
      : std::runtime_error(message), code_(runtime_code) {}

  // The cudaError_t or hipError_t, or 0 if the timer was misused.
  int code() const noexcept { return code_; }

 private:
  int code_;
};

namespace timer_detail {
using Milliseconds = std::chrono::duration<double, std::milli>;
}

}  // namespace gtime
