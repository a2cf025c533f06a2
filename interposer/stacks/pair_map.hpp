#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "base/hash.hpp"

namespace gtime {

// A hash table from a number and a word to a number. A lookup mostly touches one cache line, where
// one in std::unordered_map divides and then touches three.
class PairMap {
 public:
  std::optional<uint32_t> find(uint32_t number, uint64_t word) const {
    if (entries_.empty()) return std::nullopt;
    const Entry& entry = entries_[position(number, word)];
    return entry.number == kVacant ? std::nullopt : std::optional(entry.value);
  }

  void set(uint32_t number, uint64_t word, uint32_t value) {
    if (2 * size_ >= entries_.size()) grow();
    Entry& entry = entries_[position(number, word)];
    if (entry.number == kVacant) ++size_;
    entry = {word, number, value};
  }

  size_t size() const { return size_; }

 private:
  static constexpr uint32_t kVacant = UINT32_MAX;

  struct Entry {
    uint64_t word = 0;
    uint32_t number = kVacant;
    uint32_t value = 0;
  };

  size_t position(uint32_t number, uint64_t word) const {
    for (size_t at = mix(uint64_t{number} << 40, word);; ++at) {
      at &= entries_.size() - 1;
      const Entry& entry = entries_[at];
      if (entry.number == kVacant || (entry.number == number && entry.word == word)) return at;
    }
  }

  void grow() {
    const size_t capacity = std::max<size_t>(16, 2 * entries_.size());
    for (const Entry& entry : std::exchange(entries_, std::vector<Entry>(capacity))) {
      if (entry.number != kVacant) entries_[position(entry.number, entry.word)] = entry;
    }
  }

  std::vector<Entry> entries_;  // a power of two, and at most half full
  size_t size_ = 0;
};

}  // namespace gtime
