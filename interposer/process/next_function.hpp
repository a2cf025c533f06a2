#pragma once

#include <atomic>

#include "loader/real_symbols.hpp"

namespace gtime {

// Finds the libc function that one of the shim's exports stands in for. Call get() once from a
// library constructor, because the lookup is not safe in a signal handler or after a fork.
template <class Function>
class NextFunction {
 public:
  explicit constexpr NextFunction(const char* name) : name_(name) {}
  Function* get() {
    if (function_ == nullptr) function_ = reinterpret_cast<Function*>(find_next_symbol(name_));
    return function_;
  }

 private:
  const char* name_;
  std::atomic<Function*> function_ = nullptr;
};

}  // namespace gtime
