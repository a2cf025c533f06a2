#include <algorithm>
#include <cmath>

#include "export/html/sections.hpp"

namespace gtime::html {

Chart::Chart(const ReportLine& line, const Period& extent)
    : line_(line),
      extent_(extent),
      low_ns_(static_cast<double>(line.histogram.quantile_ns(0.001))),
      high_ns_(static_cast<double>(line.histogram.quantile_ns(0.999))) {
  // A narrower scale would blow noise up into a pattern.
  constexpr double kMinRatio = 1.5;
  constexpr double kMargin = 1.04;
  constexpr double kShortestNs = 100;
  low_ns_ = std::max(low_ns_, kShortestNs);
  high_ns_ = std::max(high_ns_, low_ns_);
  const double widening = std::max(kMargin, std::sqrt(kMinRatio * low_ns_ / high_ns_));
  low_ns_ /= widening;
  high_ns_ *= widening;
  log_low_ = std::log(low_ns_);
  bins_per_log_ = kBins / (std::log(high_ns_) - log_low_);
}

double Chart::position_of(double ns) const {
  return std::clamp((std::log(std::max(ns, 1.0)) - log_low_) * bins_per_log_, 0.0, kBins - 1e-6);
}

void Chart::add(const TimedLaunch& launch) {
  columns_.resize(kColumns);
  const double when = static_cast<double>(launch.start_ns - extent_.from_ns) /
                      static_cast<double>(extent_.to_ns - extent_.from_ns + 1);
  Column& column = columns_[static_cast<size_t>(std::clamp(when * kColumns, 0.0, kColumns - 1.0))];
  const auto ns = static_cast<double>(launch.duration_ns);
  ++column.counts[static_cast<size_t>(position_of(ns))];
  ++column.launches;
  column.sum_ns += ns;
}

Json Chart::distribution_json() const {
  std::array<double, kBins> weights{};
  for (const Histogram::Bin& bin : line_.histogram.bins) {
    // Spread over the bins that it covers, or the two grids would beat against each other.
    constexpr int kPieces = 8;
    const double piece_ns = static_cast<double>(bin.width_ns()) / kPieces;
    for (int piece = 0; piece < kPieces; ++piece) {
      const double ns = static_cast<double>(bin.low_ns()) + (piece + 0.5) * piece_ns;
      weights[static_cast<size_t>(position_of(ns))] += static_cast<double>(bin.weight()) / kPieces;
    }
  }
  return array_of(weights, [](double weight) { return std::llround(weight); });
}

// A column is its index, its launches, their mean, its first bin with any, and from there a digit
// for each bin: 9 for the fullest, and 1 or more for any that is not empty.
Json Chart::json(bool with_columns) const {
  Json columns = Json::array();
  for (size_t at = 0; with_columns && at < columns_.size(); ++at) {
    const Column& column = columns_[at];
    if (column.launches == 0) continue;
    const double fullest = std::ranges::max(column.counts);
    std::string digits;
    for (const uint32_t count : column.counts)
      digits += static_cast<char>('0' + std::ceil(9 * std::sqrt(count / fullest)));
    const size_t first = digits.find_first_not_of('0');
    columns.push_back({at, column.launches,
                       std::llround(column.sum_ns / static_cast<double>(column.launches)), first,
                       digits.substr(first, digits.find_last_not_of('0') + 1 - first)});
  }
  return {{"low", std::llround(low_ns_)},
          {"high", std::llround(high_ns_)},
          {"bins", distribution_json()},
          {"columns", with_columns ? columns : Json()}};
}

}  // namespace gtime::html
