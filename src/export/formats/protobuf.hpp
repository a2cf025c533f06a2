#pragma once

// Protocol Buffers' wire format, as far as a trace needs it. Each function appends one field.

#include <cstdint>
#include <string>

namespace gtime::protobuf {

enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kSized = 2 };

inline void append_varint(std::string& bytes, uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  bytes += static_cast<char>(value);
}

inline void put(std::string& bytes, uint32_t field, uint64_t value) {
  append_varint(bytes, field << 3 | kVarint);
  append_varint(bytes, value);
}

inline void put_fixed64(std::string& bytes, uint32_t field, uint64_t value) {
  append_varint(bytes, field << 3 | kFixed64);
  for (int shift = 0; shift < 64; shift += 8) bytes += static_cast<char>(value >> shift);
}

// A string, or a message.
inline void put(std::string& bytes, uint32_t field, std::string_view value) {
  append_varint(bytes, field << 3 | kSized);
  append_varint(bytes, value.size());
  bytes += value;
}

// Makes a message from fields and values in turn.
template <class Value, class... Rest>
std::string message(uint32_t field, const Value& value, const Rest&... rest) {
  std::string bytes;
  put(bytes, field, value);
  if constexpr (sizeof...(rest) > 0) bytes += message(rest...);
  return bytes;
}

}  // namespace gtime::protobuf
