#include "stats/histogram.hpp"

#include <algorithm>
#include <bit>

namespace gtime {
namespace {

constexpr int kPrecisionBits = 7;
constexpr int kBinsPerOctave = 1 << kPrecisionBits;
constexpr int kMaxShift = 63 - kPrecisionBits;

uint16_t index_of(uint64_t value) {
  const int shift = std::max(0, 63 - std::countl_zero(value) - kPrecisionBits);
  return static_cast<uint16_t>(static_cast<uint64_t>(shift) * kBinsPerOctave + (value >> shift));
}

int shift_of(uint16_t index) { return std::clamp(index / kBinsPerOctave - 1, 0, kMaxShift); }

using Bins = std::vector<Histogram::Bin>;

// `place` is the first bin that is not below the new one.
Bins::iterator add_at(Bins& bins, Bins::iterator place, Histogram::Bin bin) {
  if (place == bins.end() || place->index() != bin.index()) return bins.insert(place, bin);
  place->add(bin.weight());
  return place;
}

}  // namespace

uint64_t Histogram::Bin::low_ns() const {
  return static_cast<uint64_t>(index() - shift_of(index()) * kBinsPerOctave) << shift_of(index());
}

uint64_t Histogram::Bin::width_ns() const { return uint64_t{1} << shift_of(index()); }

void Histogram::add(uint64_t value_ns, uint64_t weight) {
  const Bin bin(index_of(value_ns), weight);
  add_at(bins, std::ranges::lower_bound(bins, bin.index(), {}, &Bin::index), bin);
}

void Histogram::merge(const Histogram& other) {
  auto place = bins.begin();
  for (const Bin bin : other.bins) {
    while (place != bins.end() && place->index() < bin.index()) ++place;
    place = add_at(bins, place, bin);
  }
}

uint64_t Histogram::quantile_ns(double fraction) const {
  uint64_t total = 0;
  for (const Bin& bin : bins) total += bin.weight();
  uint64_t reached = 0;
  for (const Bin& bin : bins) {
    reached += bin.weight();
    if (static_cast<double>(reached) >= fraction * static_cast<double>(total)) {
      return bin.low_ns() + bin.width_ns() / 2;
    }
  }
  return 0;
}

}  // namespace gtime
