#pragma once

// Parses the values of settings as people type them: counts, sizes, times, percentages and lists.

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "names/text.hpp"

namespace gtime {

// Something that a user typed cannot be used. The parsers give the cause, and the settings table
// puts the name of the flag or variable before it.
class BadSetting : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// All of these ignore letter case and surrounding white space.
uint64_t parse_count(std::string_view text, uint64_t least = 0, uint64_t most = UINT64_MAX);
uint64_t parse_bytes(std::string_view text);
// In nanoseconds. It needs a unit, unless it is 0.
int64_t parse_duration(std::string_view text);
int64_t parse_duration_within(std::string_view text, std::string_view least, std::string_view most);
// "1.5%" → 0.015. The limits are in percent.
double parse_percent(std::string_view text, double least, double most);
bool parse_switch(std::string_view text);
// As parse_switch, and false for what that refuses.
bool is_on(std::string_view text);
// Whole numbers, as the ranges in which they were typed.
struct NumberSet {
  std::vector<std::pair<int32_t, int32_t>> ranges;
  bool contains(int32_t number) const;
};
// Such as "0,2-3". `noun` is what they number.
NumberSet parse_numbers(std::string_view text, std::string_view noun, int32_t highest);
// "0,2-3" → 0, 2, 3
std::vector<int> parse_devices(std::string_view text);
// The position of `text` among `choices`.
size_t parse_choice(std::string_view text, const std::vector<std::string_view>& choices);

size_t edit_distance(std::string_view from, std::string_view to);
// The candidate that takes the fewest edits to reach from `text`.
std::string nearest(std::string_view text, const std::vector<std::string>& candidates);

}  // namespace gtime
