#include "hip/last_error.hpp"

#include <utility>

namespace gtime::hip {

int LastError::ask_version() const {
  int version = 0;
  // It fails only where there is no device, and then the program's own call fails alike.
  if (calls_.hipRuntimeGetVersion(&version) != kSuccess) return 0;
  return version_ = version;
}

void LastError::undo_failure() const {
  calls_.hipGetLastError();
  if (calls_.hipExtGetLastError != nullptr) calls_.hipExtGetLastError();
  if (programs_error_ == kSuccess) return;
  held_ = std::exchange(programs_error_, kSuccess);
  holder_ = this;
}

Error LastError::take(Error answer) const {
  const Error error = peek(answer);
  if (holder_ == this) holder_ = nullptr;
  return error;
}

}  // namespace gtime::hip
