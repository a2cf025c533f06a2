#include "binary/gpu/decompressor.hpp"

#include <algorithm>

namespace gtime::binary {
namespace {

constexpr uint64_t kChunkBytes = uint64_t{16} << 10;
constexpr uint64_t kSkipBytes = uint64_t{1} << 20;

}  // namespace

Decompressor::Decompressor(const Region& source, Compression compression)
    : source_(source), compression_(compression) {
  if (compression == Compression::zlib && inflateInit(&zlib_) != Z_OK) throw std::bad_alloc();
  if (compression != Compression::zstd) return;
  zstd_.reset(ZSTD_createDCtx());
  if (zstd_ == nullptr) throw std::bad_alloc();
}

std::optional<Decompressor::Progress> Decompressor::expand(std::span<char> into) {
  if (compression_ == Compression::zlib) {
    zlib_.next_in = reinterpret_cast<const Bytef*>(unread_.data());
    zlib_.avail_in = static_cast<uInt>(unread_.size());
    zlib_.next_out = reinterpret_cast<Bytef*>(into.data());
    zlib_.avail_out = static_cast<uInt>(into.size());
    const int status = inflate(&zlib_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) return std::nullopt;
    return Progress{unread_.size() - zlib_.avail_in, into.size() - zlib_.avail_out,
                    status == Z_STREAM_END};
  }
  if (compression_ == Compression::zstd) {
    ZSTD_inBuffer input{unread_.data(), unread_.size(), 0};
    ZSTD_outBuffer output{into.data(), into.size(), 0};
    const size_t status = ZSTD_decompressStream(zstd_.get(), &output, &input);
    if (ZSTD_isError(status) != 0) return std::nullopt;
    return Progress{input.pos, output.pos, status == 0};
  }
  const size_t size = unread_.copy(into.data(), into.size());
  return Progress{size, size};
}

// Zero only at the end of compressed data.
size_t Decompressor::read_some(std::span<char> into) {
  while (!has_ended_) {
    if (unread_.empty()) unread_ = chunk_ = source_.from(source_position_).head(kChunkBytes);
    const std::optional<Progress> progress = expand(into);
    if (!progress) source_.throw_damaged("compressed code cannot be expanded");
    unread_.remove_prefix(progress->taken);
    source_position_ += progress->taken;
    position_ += progress->given;
    has_ended_ = progress->has_ended;
    if (progress->given > 0) return progress->given;
    if (progress->taken == 0 && !has_ended_)
      source_.throw_damaged("an offload bundle is cut short");
  }
  return 0;
}

void Decompressor::fill(std::span<char> into) {
  while (!into.empty()) {
    const size_t given = read_some(into);
    if (given == 0) source_.throw_damaged("an offload bundle is cut short");
    into = into.subspan(given);
  }
}

Buffer Decompressor::take(uint64_t size) {
  Buffer bytes(size);
  source_.input().count_work(size);
  fill({bytes.data(), size});
  return bytes;
}

void Decompressor::skip(uint64_t size) {
  source_.input().count_work(size);
  Buffer scrap(std::min(size, kSkipBytes));
  for (; size > scrap.size(); size -= scrap.size()) fill({scrap.data(), scrap.size()});
  fill({scrap.data(), size});
}

void Decompressor::finish() {
  char extra = 0;
  if (read_some({&extra, 1}) != 0) source_.throw_damaged("compressed code is longer than it says");
}

}  // namespace gtime::binary
