#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "record/codec/frames.hpp"

namespace gtime {

// Takes MessagePack values off the front of a payload, one at a time. msgpack-cxx can only build a
// tree of them all, which is too slow for a run of a thousand ranks. Every function throws BadFrame
// if the next value is of another type or is cut off.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : next_(bytes.begin()), end_(bytes.end()) {}

  bool boolean() {
    const uint8_t tag = peek();
    if ((tag & ~1) != kFalse) fail();
    return (*next_++ & 1) != 0;
  }
  uint64_t natural() {
    const uint8_t tag = number<uint8_t>();
    if (tag <= kLastSmall) return tag;
    if (tag >= kUnsigned && tag < kSigned) return of_width(tag - kUnsigned);
    fail();
  }
  int64_t integer() {
    const uint8_t tag = peek();
    if (tag >= kFirstSmallNegative) return static_cast<int8_t>(*next_++);
    if (tag < kSigned || tag >= kExtension) {
      const uint64_t value = natural();
      if (value > INT64_MAX) fail();
      return static_cast<int64_t>(value);
    }
    ++next_;
    const int unused_bits = 64 - (8 << (tag - kSigned));
    return static_cast<int64_t>(of_width(tag - kSigned) << unused_bits) >> unused_bits;
  }
  // A writer may store a whole one as an integer.
  double real() {
    const uint8_t tag = peek();
    if (tag != kFloat && tag != kDouble) {
      return tag < kSigned ? static_cast<double>(natural()) : static_cast<double>(integer());
    }
    ++next_;
    return tag == kFloat ? std::bit_cast<float>(number<uint32_t>())
                         : std::bit_cast<double>(number<uint64_t>());
  }
  std::string_view text() {
    const uint8_t tag = number<uint8_t>();
    if ((tag & 0xE0) == kShortText) return take(tag - kShortText);
    if (tag < kText || tag >= kArray) fail();
    return take(of_width(tag - kText));
  }
  // These two give the number of items or pairs that follow, which is at most that of the bytes.
  size_t array() { return container(kShortArray, kArray); }
  size_t map() { return container(kShortMap, kMap); }

  // Call it before making room for items. One byte of a payload can stand for hundreds.
  void claim_memory(size_t bytes) {
    if (bytes > memory_left_) fail();
    memory_left_ -= bytes;
  }

  [[gnu::noinline, gnu::flatten]] void skip() {
    // A copy can stay in registers, although any byte that is read might alias this object.
    Unpacker in = *this;
    for (uint64_t left = 1; left > 0; --left) {
      const uint8_t tag = in.peek();
      if (tag <= kLastSmall) {
        ++in.next_;
      } else if (tag >= kFloat && tag < kExtension) {
        in.take(1 + (size_t{1} << (tag & 3)));
      } else if ((tag & 0xF0) == kShortArray || (tag & ~1) == kArray) {
        left += in.array();
      } else if (tag < kShortArray || (tag & ~1) == kMap) {
        left += 2 * in.map();
      } else {
        tag >= kFirstSmallNegative || (tag >= kNil && tag < kBinary) ? in.take(1) : in.text();
      }
    }
    *this = in;
  }

 private:
  // The first byte of each type. The widths of one type follow each other, doubling.
  enum Tag : uint8_t {
    kLastSmall = 0x7F,
    kShortMap = 0x80,
    kShortArray = 0x90,
    kShortText = 0xA0,
    kNil = 0xC0,
    kFalse = 0xC2,
    kBinary = 0xC4,
    kFloat = 0xCA,
    kDouble = 0xCB,
    kUnsigned = 0xCC,
    kSigned = 0xD0,
    kExtension = 0xD4,
    kText = 0xD9,
    kArray = 0xDC,
    kMap = 0xDE,
    kFirstSmallNegative = 0xE0,
  };

  [[noreturn, gnu::noinline]] static void fail() { throw BadFrame("not the expected value"); }
  size_t bytes_left() const { return static_cast<size_t>(end_ - next_); }
  uint8_t peek() const {
    if (next_ == end_) fail();
    return static_cast<uint8_t>(*next_);
  }
  std::string_view take(size_t size) {
    if (size > bytes_left()) fail();
    next_ += size;
    return {next_ - size, size};
  }
  template <class Number>
  Number number() {
    Number big_endian;
    std::memcpy(&big_endian, take(sizeof(Number)).data(), sizeof(Number));
    return static_cast<Number>(__builtin_bswap64(big_endian) >> (64 - 8 * sizeof(Number)));
  }
  uint64_t of_width(int doublings) {
    if (doublings < 2) return doublings == 0 ? number<uint8_t>() : number<uint16_t>();
    return doublings == 2 ? number<uint32_t>() : number<uint64_t>();
  }
  size_t container(Tag short_tag, Tag long_tag) {
    const uint8_t tag = number<uint8_t>();
    const bool is_short = (tag & 0xF0) == short_tag;
    if (!is_short && (tag & ~1) != long_tag) fail();
    const size_t size = is_short ? tag & 0x0F : of_width(1 + (tag & 1));
    if (size > bytes_left()) fail();
    return size;
  }

  const char* next_;
  const char* end_;
  size_t memory_left_ = size_t{64} << 20;
};

}  // namespace gtime
