#pragma once

// Formats times, sizes, counts and percentages for people.

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>

namespace gtime {

// Three significant digits from 1 on: "4.10", "123".
std::string format_rate(double value);
// Likewise: "4.10 µs", "123 ms", "1.50 min".
std::string format_duration(double ns);
std::string format_duration(std::integral auto ns) {
  return format_duration(static_cast<double>(ns));
}
// In powers of 1,024: "512 B", "16.0 MiB".
std::string format_bytes(uint64_t bytes);
// "1,234,567"
std::string format_count(uint64_t count);
// What stands before a count that may be short.
constexpr const char* at_least_mark(bool is_lower_bound) { return is_lower_bound ? "≥" : ""; }
// "1 launch", "2 launches"
std::string format_count(uint64_t count, std::string_view one, std::string_view many);
// 0.452 → "45.2%"
std::string format_share(double fraction);
// An interval's half width as a share of its total: from "0.1%" to ">100%"; no value if unknown.
std::optional<std::string> format_margin(std::optional<double> margin, double total);

}  // namespace gtime
