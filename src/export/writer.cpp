#include "export/writer.hpp"

#include <unistd.h>
#include <zlib.h>

#include <array>
#include <utility>

namespace gtime {
namespace {

// RFC 1952: deflate, no name or time, fastest, Unix.
constexpr std::string_view kGzipHeader("\x1f\x8b\x08\0\0\0\0\0\x04\x03", 10);
constexpr size_t kMaxDeflating = 8;

}  // namespace

Writer::Writer(const Destination& destination)
    : destination_(destination), gzip_(destination.wants_gzip()), descriptor_(destination.open()) {
  if (gzip_) write(kGzipHeader);
}

Writer::~Writer() {
  if (writing_.valid()) writing_.wait();
  if (descriptor_ >= 0) close(descriptor_);
}

// One core cannot keep up with an export. Blocks that end on a byte can be made apart and joined
// into one gzip member, which every reader takes.
Writer::Deflated Writer::deflate_block(const std::string& plain, bool is_last) {
  constexpr size_t kFlushBytes = 16;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  Deflated block{std::string(deflateBound(&stream, plain.size()) + kFlushBytes, '\0')};
  stream.next_in = reinterpret_cast<const Bytef*>(plain.data());
  stream.avail_in = static_cast<uInt>(plain.size());
  block.crc = static_cast<uint32_t>(crc32(0, stream.next_in, stream.avail_in));
  block.plain_size = plain.size();
  stream.next_out = reinterpret_cast<Bytef*>(block.bytes.data());
  stream.avail_out = static_cast<uInt>(block.bytes.size());
  deflate(&stream, is_last ? Z_FINISH : Z_SYNC_FLUSH);
  block.bytes.resize(stream.total_out);
  deflateEnd(&stream);
  return block;
}

void Writer::pass_on(bool is_last) {
  if (!gzip_) {
    // Writing a block takes about as long as filling the next.
    if (writing_.valid()) writing_.get();
    buffer_.swap(being_written_);
    buffer_.clear();
    if (is_last) return write(being_written_);
    writing_ = std::async(std::launch::async, [this] { write(being_written_); });
    return;
  }
  deflating_.push_back(
      std::async(std::launch::async, deflate_block, std::exchange(buffer_, {}), is_last));
  buffer_.reserve(2 * kBlockBytes);
  for (; deflating_.size() > (is_last ? 0 : kMaxDeflating); deflating_.pop_front()) {
    const Deflated block = deflating_.front().get();
    write(block.bytes);
    crc_ = static_cast<uint32_t>(
        crc32_combine(crc_, block.crc, static_cast<z_off_t>(block.plain_size)));
    plain_size_ += static_cast<uint32_t>(block.plain_size);
  }
}

void Writer::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0) destination_.fail(errno);
    bytes.remove_prefix(written);
  }
}

void Writer::finish() {
  pass_on(true);
  const std::array trailer = {htole32(crc_), htole32(plain_size_)};
  if (gzip_) write({reinterpret_cast<const char*>(trailer.data()), sizeof trailer});
  if (close(std::exchange(descriptor_, -1)) != 0) destination_.fail(errno);
}

void write_text(const Destination& destination, std::string_view text) {
  Writer writer(destination);
  writer.buffer() += text;
  writer.finish();
}

}  // namespace gtime
