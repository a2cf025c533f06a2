#pragma once

#include <deque>
#include <future>
#include <string>

#include "export/destination.hpp"

namespace gtime {

// Streams an export's bytes to its file on other threads, as gzip if the file's name asks for that.
class Writer {
 public:
  explicit Writer(const Destination& destination);
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer();

  // For appending to. Ask again for each item, since this is when the buffer is passed on.
  std::string& buffer() {
    if (buffer_.size() >= kBlockBytes) pass_on(false);
    return buffer_;
  }
  void finish();

 private:
  static constexpr size_t kBlockBytes = size_t{1} << 20;

  struct Deflated {
    std::string bytes;
    uint32_t crc = 0;
    size_t plain_size = 0;
  };

  static Deflated deflate_block(const std::string& plain, bool is_last);
  void pass_on(bool is_last);
  void write(std::string_view bytes) const;

  const Destination& destination_;
  const bool gzip_;
  int descriptor_;
  std::string buffer_;
  std::string being_written_;
  std::future<void> writing_;
  std::deque<std::future<Deflated>> deflating_;
  uint32_t crc_ = 0;
  uint32_t plain_size_ = 0;  // modulo 4 GiB, as gzip stores it
};

void write_text(const Destination& destination, std::string_view text);

}  // namespace gtime
