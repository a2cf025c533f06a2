#pragma once

#include <filesystem>
#include <functional>
#include <span>

#include "binary/elf/bytes.hpp"

namespace gtime::binary {

// A binary file that is read in pieces, with a limit on the work that it can cause. Mapped, a
// library of gigabytes would count as memory, and one that was cut short meanwhile would end the
// reader with a signal.
class Input {
 public:
  // Throws std::system_error, or BadFile for what is not a regular file.
  explicit Input(const std::filesystem::path& path);
  ~Input();
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;

  int descriptor() const { return descriptor_; }
  uint64_t size() const { return size_; }

  // Counts bytes that were read, expanded or searched. A small file can ask for any number of
  // them, so this throws BadFile past a limit that grows with its size.
  void count_work(uint64_t bytes);

 private:
  int descriptor_;
  uint64_t size_ = 0;
  uint64_t work_bytes_ = 0;
};

// A range of bytes in an Input. Offsets count from its start, and one past its end throws Damaged.
class Region {
 public:
  explicit Region(Input& input) : input_(&input), size_(input.size()) {}

  Input& input() const { return *input_; }
  uint64_t size() const { return size_; }

  // `what` is for the message: "a section".
  Region part(uint64_t offset, uint64_t size, std::string_view what) const;
  Region from(uint64_t offset) const { return part(offset, size_ - offset, "a part"); }

  void read_into(char* into) const;
  Buffer read() const;
  // Its first `size` bytes, or all that it has.
  std::string head(uint64_t size) const;
  // The offset of the next byte that is not zero, or size().
  uint64_t skip_zeros(uint64_t offset) const;
  // Calls `found` with each place where one of `texts` stands, in the order of the places.
  void search(std::span<const std::string_view> texts,
              const std::function<void(std::string_view text, uint64_t offset)>& found) const;

  [[noreturn]] void throw_damaged(std::string_view fault) const;

 private:
  Input* input_;
  uint64_t start_ = 0;
  uint64_t size_;
};

}  // namespace gtime::binary
