#include "report/units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace gtime {

std::string format_rate(double value) {
  return fmt::format("{:.{}f}", value, value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2);
}

std::string format_duration(double ns) {
  struct Unit {
    std::string_view name;
    double ns;
  };
  constexpr std::array<Unit, 6> kUnits = {
      {{"ns", 1}, {"µs", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"min", 6e10}, {"h", 3.6e12}}};
  const Unit* unit = kUnits.begin();
  while (unit != &kUnits.back() && ns / unit->ns >= 999.5) ++unit;
  const double value = ns / unit->ns;
  if (unit == kUnits.begin()) return fmt::format("{:.0f} ns", value);
  return fmt::format("{} {}", format_rate(value), unit->name);
}

std::string format_bytes(uint64_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  size_t unit = 0;
  auto value = static_cast<double>(bytes);
  for (; value >= 999.5; value /= 1024) ++unit;
  return unit == 0 ? fmt::format("{} B", bytes)
                   : fmt::format("{} {}", format_rate(value), kUnits[unit]);
}

std::string format_count(uint64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string format_count(uint64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", format_count(count), count == 1 ? one : many);
}

std::string format_share(double fraction) {
  if (fraction > 0 && fraction < 0.0005) return "<0.1%";
  return fmt::format("{:.{}f}%", 100 * fraction, fraction >= 0.9995 ? 0 : 1);
}

std::optional<std::string> format_margin(std::optional<double> margin, double total) {
  if (!margin) return std::nullopt;
  if (*margin > total) return ">100%";
  return format_share(std::max(0.001, total > 0 ? *margin / total : 0));
}

}  // namespace gtime
