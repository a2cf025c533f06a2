#pragma once

// The launches that gtime attach records have a tag in the high bits of their row's id. Their
// counts and readings so say which run they belong to, however late they come. No file holds a tag.

#include <cstdint>

namespace gtime {

inline constexpr int kRowTagShift = 28;
inline constexpr uint32_t kLastRowTag = UINT32_MAX >> kRowTagShift;

constexpr uint32_t with_tag(uint32_t row, uint32_t tag) { return row | tag << kRowTagShift; }
constexpr uint32_t tag_of(uint32_t row) { return row >> kRowTagShift; }
constexpr uint32_t without_tag(uint32_t row) { return row % (1U << kRowTagShift); }

}  // namespace gtime
