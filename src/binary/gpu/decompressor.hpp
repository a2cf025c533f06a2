#pragma once

#include <zlib.h>
#include <zstd.h>

#include <optional>

#include "binary/elf/input.hpp"

namespace gtime::binary {

enum class Compression { none, zlib, zstd };

// Reads a range of a file from first to last, and decompresses it on the way. HIP's offload bundle
// is compressed as a whole, and can be far larger than any one part of it.
class Decompressor {
 public:
  Decompressor(const Region& source, Compression compression);
  ~Decompressor() { inflateEnd(&zlib_); }

  uint64_t position() const { return position_; }
  // How much of the source it has taken to get there.
  uint64_t source_position() const { return source_position_; }

  // These throw Damaged if it ends too soon.
  Buffer take(uint64_t size);
  void skip(uint64_t size);
  // Goes to the end of the compressed data, which must come just here.
  void finish();

 private:
  struct Progress {
    size_t taken = 0;
    size_t given = 0;
    bool has_ended = false;
  };

  // No value for data that is not valid.
  std::optional<Progress> expand(std::span<char> into);
  size_t read_some(std::span<char> into);
  void fill(std::span<char> into);

  Region source_;
  Compression compression_;
  z_stream zlib_{};
  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> zstd_{nullptr, ZSTD_freeDCtx};
  std::string chunk_;
  std::string_view unread_;
  uint64_t position_ = 0;
  uint64_t source_position_ = 0;
  bool has_ended_ = false;
};

}  // namespace gtime::binary
