#pragma once

#include <cstddef>

#include "vendor/stamp_kernels.hpp"

namespace gtime {

// Pairs of stamp slots, of which neighbours lie on different pages. A stamp costs about 0.1 µs more
// at some addresses than at others, so launches and calibration runs must each meet many.
class SlotPairs {
 public:
  // The slots that so many pairs need.
  static constexpr size_t slots_for(size_t pairs) { return pages_for(pairs) * kPairsPerPage * 2; }

  SlotPairs() = default;
  SlotPairs(StampSlot* slots, size_t pairs) : slots_(slots), pages_(pages_for(pairs)) {}

  // Null without slots.
  StampSlot* operator[](size_t index) const {
    if (slots_ == nullptr) return nullptr;
    return slots_ + 2 * (index % pages_ * kPairsPerPage + index / pages_);
  }

 private:
  static constexpr size_t kPairsPerPage = 4096 / (2 * sizeof(StampSlot));
  static constexpr size_t pages_for(size_t pairs) {
    return (pairs + kPairsPerPage - 1) / kPairsPerPage;
  }

  StampSlot* slots_ = nullptr;
  size_t pages_ = 0;
};

}  // namespace gtime
