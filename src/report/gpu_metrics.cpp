#include "report/gpu_metrics.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "names/text.hpp"
#include "report/footer.hpp"
#include "report/units.hpp"

namespace gtime {
namespace {

// The samples are floats, whose further digits mean nothing.
Json to_thousandths(std::optional<double> value) {
  return value ? Json(std::round(*value * 1000) / 1000) : Json();
}

Json throttling_json(const GpuMetrics::Throttling& throttling) {
  Json object;
  for (const auto& [key, share] : kThrottleCauses) object[key] = to_thousandths(throttling.*share);
  object["unusual"] = to_thousandths(throttling.unusual);
  return object;
}

Json others_json(const GpuMetrics::Others& others) {
  return {{"peak_count", others.peak_count},
          {"share", to_thousandths(others.share)},
          {"peak_memory_bytes", or_null(others.peak_memory_bytes)},
          {"mean_utilization", to_thousandths(others.mean_utilization)},
          {"lower_bound", others.is_lower_bound}};
}

std::string value_of_limit(double value, std::optional<double> limit, std::string_view unit) {
  const auto whole = [](double number) { return format_count(std::llround(number)); };
  return fmt::format("{}{} {}", whole(value), limit ? " of " + whole(*limit) : "", unit);
}

std::string format_energy(double joules) {
  constexpr std::array kUnits = {"J", "kJ", "MJ", "GJ", "TJ"};
  size_t unit = 0;
  for (; joules >= 999.5 && unit + 1 < kUnits.size(); joules /= 1000) ++unit;
  const int decimals = joules >= 99.95 ? 0 : joules >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f} {}", joules, decimals, kUnits[unit]);
}

std::string_view main_cause(const GpuMetrics::Throttling& throttling) {
  // The driver also reports a hardware slowdown for the first two.
  const std::array<std::pair<double, std::string_view>, 3> causes = {
      {{throttling.thermal, "heat"},
       {throttling.power_brake, "the power brake"},
       {throttling.hardware_slowdown, "a hardware slowdown"}}};
  for (const auto& [share, words] : causes) {
    if (share >= throttling.unusual / 3) return words;
  }
  return "a lowered power limit";
}

std::string state_text(const GpuMetrics& metrics, bool with_energy) {
  std::vector<std::string> parts;
  if (metrics.mean_sm_clock_mhz)
    parts.push_back(value_of_limit(*metrics.mean_sm_clock_mhz, metrics.max_sm_clock_mhz, "MHz"));
  if (metrics.mean_power_w)
    parts.push_back(value_of_limit(*metrics.mean_power_w, metrics.power_limit_w, "W"));
  if (metrics.peak_temperature_c)
    parts.push_back(fmt::format("{:.0f} °C", *metrics.peak_temperature_c));
  if (metrics.peak_memory_bytes) parts.push_back(format_bytes(*metrics.peak_memory_bytes));
  if (with_energy && metrics.energy_j > 0) parts.push_back(format_energy(*metrics.energy_j));
  if (metrics.throttling && metrics.throttling->unusual > 0) {
    const double share = metrics.throttling->unusual;
    parts.push_back(fmt::format("throttled by {}{}", main_cause(*metrics.throttling),
                                share < 1 ? " for " + format_share(share) + " of the time" : ""));
  }
  if (metrics.others && metrics.others->peak_count > 0)
    parts.push_back(format_count(metrics.others->peak_count, "other process", "other processes"));
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

Json gpu_metrics_json(const Run& run, const Gpu& gpu) {
  const std::optional<GpuMetrics> metrics = gpu_metrics(run, gpu);
  if (!metrics) return nullptr;
  return {{"polls", metrics->polls},
          {"covered_ns", metrics->period.to_ns - metrics->period.from_ns},
          {"mean_sm_clock_mhz", to_thousandths(metrics->mean_sm_clock_mhz)},
          {"max_sm_clock_mhz", to_thousandths(metrics->max_sm_clock_mhz)},
          {"mean_memory_clock_mhz", to_thousandths(metrics->mean_memory_clock_mhz)},
          {"mean_power_w", to_thousandths(metrics->mean_power_w)},
          {"power_limit_w", to_thousandths(metrics->power_limit_w)},
          {"default_power_limit_w", to_thousandths(metrics->default_power_limit_w)},
          {"energy_j", to_thousandths(metrics->energy_j)},
          {"peak_temperature_c", to_thousandths(metrics->peak_temperature_c)},
          {"peak_memory_bytes", or_null(metrics->peak_memory_bytes)},
          {"mean_utilization", to_thousandths(metrics->mean_utilization)},
          {"throttling", metrics->throttling ? throttling_json(*metrics->throttling) : Json()},
          {"other_processes", metrics->others ? others_json(*metrics->others) : Json()}};
}

std::vector<std::string> gpu_metrics_texts(const Run& run) {
  constexpr size_t kMostLines = 4;
  const std::vector<Gpu> gpus = gpus_of(run);
  std::vector<std::pair<double, std::string>> clocks_and_texts;
  double joules = 0;
  for (const Gpu& gpu : gpus) {
    const std::optional<GpuMetrics> metrics = gpu_metrics(run, gpu);
    const std::string text = metrics ? state_text(*metrics, true) : "";
    if (text.empty()) continue;
    joules += metrics->energy_j.value_or(0);
    clocks_and_texts.emplace_back(
        metrics->mean_sm_clock_mhz.value_or(HUGE_VAL),
        gpus.size() > 1 ? fmt::format("{}: {}", gpu_and_host_text(gpu, gpus), text) : text);
  }
  if (clocks_and_texts.size() > kMostLines) {
    return {std::ranges::min(clocks_and_texts).second,
            fmt::format("that is the lowest clock of {} GPUs{}", clocks_and_texts.size(),
                        joules > 0 ? ", which used " + format_energy(joules) : "")};
  }
  std::vector<std::string> texts;
  texts.reserve(clocks_and_texts.size());
  for (auto& [clock, text] : clocks_and_texts) texts.push_back(std::move(text));
  return texts;
}

std::string gpu_state_text(const GpuMetrics& metrics) { return state_text(metrics, false); }

std::string gpu_and_host_text(const Gpu& gpu, std::span<const Gpu> all) {
  const bool one_host = all.front().host == all.back().host;
  return "GPU " + gpu_label(gpu, all) + (one_host ? "" : " on " + printable_ascii(gpu.host));
}

}  // namespace gtime
