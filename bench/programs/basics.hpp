#pragma once

// What the benchmark's programs share whatever the vendor. Each prints lines of JSON, and exits at
// the first error.

#include <charconv>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace gtime::bench {

[[noreturn]] inline void exit_with_usage(const char* usage) {
  std::fprintf(stderr, "usage: %s\n", usage);
  std::_Exit(2);
}

inline uint64_t number_or_usage(const char* text, const char* usage) {
  const char* end = text + std::strlen(text);
  uint64_t number = 0;
  const auto [stop, error] = std::from_chars(text, end, number);
  if (error != std::errc() || stop != end) exit_with_usage(usage);
  return number;
}

inline int64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace gtime::bench
