// What a report's footer says of how the readings were taken and corrected.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "report/footer.hpp"
#include "report/labels.hpp"
#include "report/units.hpp"

namespace gtime {
namespace {

std::string cost_source(size_t measured, size_t calibrated, bool has_too_few_samples) {
  constexpr const char* kAssumed = "assumed from ratios seen on H100 and H200";
  if (measured == calibrated) return "by the markers' cost, measured on this card";
  if (measured > 0) {
    return fmt::format("by the markers' cost, measured on {} of {} cards and otherwise {}",
                       measured, calibrated, kAssumed);
  }
  if (has_too_few_samples) return "by typical figures, too few event pairs to calibrate";
  return fmt::format("by the markers' cost, {}", kAssumed);
}

std::optional<std::string> cuda_text(std::span<const Gpu> gpus, const Counts& counts) {
  int64_t resolution_ns = 0;
  size_t calibrated = 0;
  size_t measured = 0;
  bool has_too_few_samples = false;
  bool blocking = false;
  for (const Gpu& gpu : gpus) {
    if (gpu.calibration == nullptr) continue;
    resolution_ns = std::max(resolution_ns, gpu.calibration->resolution_ns);
    ++calibrated;
    if (has_measured_cost(gpu)) ++measured;
    has_too_few_samples = has_too_few_samples || gpu.calibration->samples == 0;
    blocking = blocking || applies(gpu, kBlockingCall);
  }
  if (resolution_ns == 0 && counts.timed > 0) return "not calibrated: each includes 1 to 3 µs";
  if (resolution_ns == 0) return std::nullopt;
  const std::string how =
      blocking ? "for blocking launches" : cost_source(measured, calibrated, has_too_few_samples);
  return fmt::format("corrected {}; resolution {}", how, format_duration(resolution_ns));
}

std::optional<std::string> hip_text(std::vector<Gpu> timed) {
  std::erase_if(timed, [](const Gpu& gpu) { return gpu.calibration == nullptr; });
  if (timed.empty()) return std::nullopt;
  if (std::ranges::any_of(timed, [](const Gpu& gpu) { return applies(gpu, kBlockingCall); })) {
    return "each is the length of a blocking launch call, with the runtime's own work in it";
  }
  if (!std::ranges::all_of(timed, [](const Gpu& gpu) { return applies(gpu, kFixedCost); })) {
    return "corrected only for the wait for the host; the events' own time could not be measured";
  }
  const auto most = [&](int64_t Calibration::*figure) {
    const auto of = [&](const Gpu& gpu) { return gpu.calibration->*figure; };
    return format_duration(of(std::ranges::max(timed, {}, of)));
  };
  return fmt::format(
      "corrected only by what was measured here: wait for the host, events' own {}; "
      "resolution {}",
      most(&Calibration::fixed_ns), most(&Calibration::resolution_ns));
}

std::optional<std::string> shares_text(const Counts& counts) {
  std::vector<std::pair<double, Method>> used;
  double readings = 0;
  for (size_t i = 0; i < kMethodCount; ++i) {
    if (counts.methods[i] == 0) continue;
    used.emplace_back(static_cast<double>(counts.methods[i]), static_cast<Method>(i));
    readings += used.back().first;
  }
  if (used.empty()) return std::nullopt;
  std::ranges::sort(used, std::greater());
  std::vector<std::string> parts;
  parts.reserve(used.size());
  for (const auto& [count, method] : used)
    parts.push_back(fmt::format("{} {}", format_share(count / readings), name_of(method).words));
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

std::vector<std::string> reading_texts(const Run& run, const Counts& counts, const View& view) {
  if (view.raw) return {"raw: they include the markers' own time and the wait for the host"};
  std::vector<Gpu> cuda;
  std::vector<Gpu> hip;
  for (const Gpu& gpu : gpus_of(run)) (has_fit(gpu.device->vendor) ? cuda : hip).push_back(gpu);
  const bool both = !cuda.empty() && !hip.empty();
  std::vector<std::string> texts;
  if (const auto text = cuda.empty() ? std::nullopt : cuda_text(cuda, counts)) {
    texts.push_back((both ? "CUDA: " : "") + *text);
  }
  const bool has_timestamps = counts.methods[static_cast<size_t>(Method::timestamps)] > 0;
  if (has_timestamps) texts.emplace_back("as the HIP runtime gives them, and so as rocprof shows");
  if (const auto text = hip_text(hip))
    texts.push_back((has_timestamps ? "events: " : (both ? "HIP: " : "")) + *text);
  return texts;
}

std::vector<std::string> method_texts(const Run& run, const Summary& summary) {
  Counts counts = summary.counts;
  counts.merge(summary.all_transfers.counts);
  std::vector<std::string> texts;
  if (const auto shares = shares_text(counts)) texts.push_back(*shares);
  std::set<std::string_view> causes;
  for (const Gpu& gpu : gpus_of(run)) {
    if (gpu.calibration == nullptr || gpu.calibration->no_stamps.empty()) continue;
    if (causes.insert(gpu.calibration->no_stamps).second)
      texts.push_back(fmt::format("no {}: {}",
                                  has_fit(gpu.device->vendor) ? "stamp kernels" : "timestamps",
                                  gpu.calibration->no_stamps));
  }
  return texts;
}

}  // namespace gtime
