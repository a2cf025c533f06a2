#include "config/values.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <numeric>

namespace gtime {
namespace {

constexpr int32_t kHighestDevice = 1023;

using Units = std::map<std::string, double, std::less<>>;

// A number that is not negative, times its unit.
uint64_t parse_quantity(std::string_view text, const Units& units, std::string_view examples,
                        std::string_view without_comma) {
  text = trimmed(text);
  if (text.find(',') != std::string_view::npos) {
    throw BadSetting(fmt::format("the comma in '{}' could mark decimals or thousands; write {}",
                                 text, without_comma));
  }
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  const auto unit = units.find(lowercase(trimmed({end, text.end()})));
  if (error != std::errc() || unit == units.end() || !(number >= 0)) {
    throw BadSetting(fmt::format("'{}' is not {}", text, examples));
  }
  if (number * unit->second >= 0x1p60) throw BadSetting(fmt::format("{} is too large", text));
  return std::llround(number * unit->second);
}

}  // namespace

uint64_t parse_count(std::string_view text, uint64_t least, uint64_t most) {
  text = trimmed(text);
  const std::string_view digits = text.substr(text.starts_with('+') ? 1 : 0);
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (error == std::errc::invalid_argument || end != digits.end()) {
    throw BadSetting(
        fmt::format("'{}' is not a whole number of {} or more; use digits only", text, least));
  }
  if (error == std::errc::result_out_of_range || value > most) {
    throw BadSetting(fmt::format("{} is too large; the most is {}", text, most));
  }
  if (value < least) throw BadSetting(fmt::format("{} is too small; the least is {}", text, least));
  return value;
}

uint64_t parse_bytes(std::string_view text) {
  const Units units = {{"", 1},         {"b", 1},       {"kb", 1e3},     {"mb", 1e6},
                       {"gb", 1e9},     {"tb", 1e12},   {"k", 0x1p10},   {"m", 0x1p20},
                       {"g", 0x1p30},   {"t", 0x1p40},  {"kib", 0x1p10}, {"mib", 0x1p20},
                       {"gib", 0x1p30}, {"tib", 0x1p40}};
  return parse_quantity(text, units, "a size such as 256MiB or 1.5GB", "1.5GiB or 1500MiB");
}

int64_t parse_duration_within(std::string_view text, std::string_view least,
                              std::string_view most) {
  const int64_t ns = parse_duration(text);
  if (ns < parse_duration(least))
    throw BadSetting(fmt::format("{} is too short; the least is {}", trimmed(text), least));
  if (ns > parse_duration(most))
    throw BadSetting(fmt::format("{} is too long; the most is {}", trimmed(text), most));
  return ns;
}

int64_t parse_duration(std::string_view text) {
  // Keyboards differ in which of Unicode's two micro signs they give.
  const Units units = {{"ns", 1},         {"us", 1e3},   {"\u00b5s", 1e3}, {"\u03bcs", 1e3},
                       {"ms", 1e6},       {"s", 1e9},    {"sec", 1e9},     {"second", 1e9},
                       {"seconds", 1e9},  {"m", 60e9},   {"min", 60e9},    {"minute", 60e9},
                       {"minutes", 60e9}, {"h", 3600e9}, {"hour", 3600e9}, {"hours", 3600e9}};
  if (trimmed(text) == "0") return 0;
  return static_cast<int64_t>(parse_quantity(
      text, units, "a time with a unit, such as 30s, 1.5min or 10us", "1.5s or 1500ms"));
}

double parse_percent(std::string_view text, double least, double most) {
  text = trimmed(text);
  const bool has_sign = text.ends_with('%');
  std::string digits(trimmed(text.substr(0, text.size() - (has_sign ? 1 : 0))));
  // No percentage has thousands, so a comma marks decimals.
  std::ranges::replace(digits, ',', '.');
  double percent = 0;
  const char* last = digits.data() + digits.size();
  const auto [end, error] =
      std::from_chars(digits.data() + (digits.starts_with('+') ? 1 : 0), last, percent);
  if (error != std::errc() || end != last || std::isnan(percent)) {
    throw BadSetting(fmt::format("'{}' is not a percentage such as 1% or 0.5%", text));
  }
  if (!has_sign) {
    throw BadSetting(fmt::format(
        "'{}' could be a percentage or a fraction; write it with a percent sign, such as 1%",
        text));
  }
  if (percent < least)
    throw BadSetting(fmt::format("{} is too small; the least is {}%", text, least));
  if (percent > most) throw BadSetting(fmt::format("{} is too large; the most is {}%", text, most));
  return percent / 100;
}

bool parse_switch(std::string_view text) {
  return parse_choice(text, {"off", "on", "0", "1", "no", "yes", "false", "true"}) % 2 == 1;
}

bool is_on(std::string_view text) try { return parse_switch(text); } catch (const BadSetting&) {
  return false;
}

bool NumberSet::contains(int32_t number) const {
  return std::ranges::any_of(
      ranges, [&](const auto& range) { return range.first <= number && number <= range.second; });
}

NumberSet parse_numbers(std::string_view text, std::string_view noun, int32_t highest) {
  // Spaces separate items, except around a range's dash.
  std::string items;
  for (const std::string_view word : split(text, " \t")) {
    if (!items.ends_with('-') && !word.starts_with('-')) items += ',';
    items += word;
  }
  NumberSet numbers;
  for (const std::string_view item : split(items, ",\n")) {
    const std::vector<std::string_view> ends = split(item, "-");
    if (item.find_first_not_of("0123456789-") < item.size() || ends.size() > 2 ||
        std::ssize(ends) != std::ranges::count(item, '-') + 1) {
      throw BadSetting(fmt::format("'{}' is not a {} number or a range such as 0-3", item, noun));
    }
    const auto first = static_cast<int32_t>(parse_count(ends.front(), 0, highest));
    const auto last = static_cast<int32_t>(parse_count(ends.back(), 0, highest));
    if (last < first) throw BadSetting(fmt::format("the range '{}' runs backwards", item));
    numbers.ranges.emplace_back(first, last);
  }
  if (numbers.ranges.empty()) throw BadSetting(fmt::format("'{}' names no {}", text, noun));
  return numbers;
}

std::vector<int> parse_devices(std::string_view text) {
  std::vector<int> devices;
  for (const auto& [first, last] : parse_numbers(text, "device", kHighestDevice).ranges) {
    for (int device = first; device <= last; ++device) devices.push_back(device);
  }
  return devices;
}

size_t parse_choice(std::string_view text, const std::vector<std::string_view>& choices) {
  const auto found = std::ranges::find(choices, lowercase(trimmed(text)));
  if (found == choices.end()) {
    throw BadSetting(
        fmt::format("'{}' is not one of: {}", trimmed(text), fmt::join(choices, ", ")));
  }
  return static_cast<size_t>(found - choices.begin());
}

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t substituted = diagonal + (c == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({substituted, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

std::string nearest(std::string_view text, const std::vector<std::string>& candidates) {
  const std::string typed = lowercase(text.substr(0, 64));
  return *std::ranges::min_element(candidates, {}, [&](const std::string& candidate) {
    return edit_distance(typed, lowercase(candidate));
  });
}

}  // namespace gtime
