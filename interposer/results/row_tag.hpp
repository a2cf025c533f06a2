#pragma once

// The launches that gtime attach records have a tag in the high bits of their row's id. Their
// counts and readings so say which run they belong to, however late they come. No file holds a tag.

#include <cstdint>

namespace gtime {

inline constexpr int kRowTagShift = 26;
// A tag is the number of a recording, up to this. It has one of the two bits below if the process's
// own run would not have timed the launch.
inline constexpr uint32_t kLastRecording = 15;
inline constexpr uint32_t kOwnRunIsPaused = 16;
inline constexpr uint32_t kOwnWindowIsClosed = 32;

constexpr uint32_t with_tag(uint32_t row, uint32_t tag) { return row | tag << kRowTagShift; }
constexpr uint32_t tag_of(uint32_t row) { return row >> kRowTagShift; }
constexpr uint32_t without_tag(uint32_t row) { return row % (1U << kRowTagShift); }
// 0 for none.
constexpr uint32_t recording_of(uint32_t row) { return tag_of(row) & kLastRecording; }
constexpr bool is_only_attached(uint32_t row) { return tag_of(row) > kLastRecording; }

}  // namespace gtime
