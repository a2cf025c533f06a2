#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace gtime::binary {

// Maps ranges of code addresses to values. Any two ranges are the same or apart.
template <class Value>
class AddressMap {
 public:
  struct Entry {
    uint64_t start;
    uint64_t end;
    Value value;
  };

  AddressMap() = default;
  explicit AddressMap(std::vector<Entry> entries) : entries_(std::move(entries)) {
    // Linkers move the code that they drop to 0 or 1, from where it would cover real code.
    std::erase_if(entries_,
                  [](const Entry& each) { return each.start <= 1 || each.end <= each.start; });
    std::sort(entries_.begin(), entries_.end(),
              [](const Entry& left, const Entry& right) { return left.start < right.start; });
  }

  Value* find(uint64_t address) {
    const auto next = std::ranges::upper_bound(entries_, address, {}, &Entry::start);
    return next != entries_.begin() && address < next[-1].end ? &next[-1].value : nullptr;
  }

 private:
  std::vector<Entry> entries_;
};

}  // namespace gtime::binary
