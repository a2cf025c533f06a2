#pragma once

// Checked access to bytes that came from a file, and so can hold anything.

#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

namespace gtime::binary {

// Each message follows the file's name: "is not an ELF file".
class BadFile : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Damaged : public BadFile {
 public:
  explicit Damaged(const std::string& fault) : BadFile("is damaged: " + fault) {}
};

inline void check_limit(size_t count, size_t most, const char* what) {
  if (count > most) {
    throw BadFile("has over " + std::to_string(most) + " " + what + ", which is the limit");
  }
}

inline bool fits(uint64_t offset, uint64_t size, uint64_t whole) {
  return offset <= whole && size <= whole - offset;
}

template <class Value>
Value value_at(std::string_view bytes, uint64_t offset = 0) {
  static_assert(std::endian::native == std::endian::little, "as GPU code is");
  if (!fits(offset, sizeof(Value), bytes.size())) throw Damaged("a record in it is cut short");
  Value value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

// Not cleared, so that a size which a file only claims takes no memory.
class Buffer {
 public:
  explicit Buffer(uint64_t size)
      : bytes_(std::make_unique_for_overwrite<char[]>(allowed(size))), size_(size) {}

  char* data() { return bytes_.get(); }
  size_t size() const { return size_; }
  std::string_view view() const { return {bytes_.get(), size_}; }

 private:
  static uint64_t allowed(uint64_t size) {
    if (size > uint64_t{1} << 30) throw BadFile("has a part of over 1 GiB, which is the limit");
    return size;
  }

  std::unique_ptr<char[]> bytes_;
  size_t size_;
};

}  // namespace gtime::binary
