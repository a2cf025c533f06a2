#include "record/codec/frames.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <bit>
#include <cstring>

namespace gtime {
namespace {

static_assert(std::endian::native == std::endian::little, "the format is little-endian");

constexpr std::string_view kMagic = "\x89gtime\r\n";
constexpr std::string_view kFrameMarker = "\xC1gf";  // MessagePack never starts a value with C1
constexpr size_t kHeaderBytes = kMagic.size() + 4;
constexpr size_t kKindAt = kFrameMarker.size();
constexpr size_t kSizeAt = kKindAt + 1;
constexpr size_t kChecksumAt = kSizeAt + 4;
constexpr size_t kPayloadAt = kChecksumAt + 8;

template <class Number>
void append_number(std::string& bytes, Number number) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

template <class Number>
Number number_at(std::string_view bytes, size_t at) {
  Number number;
  std::memcpy(&number, bytes.data() + at, sizeof number);
  return number;
}

uint64_t checksum(FrameKind kind, std::string_view payload) {
  return XXH64(payload.data(), payload.size(), static_cast<uint8_t>(kind));
}

// The version is followed by its complement, so that damage is not taken for a newer format.
bool check_header(std::string_view bytes) {
  const auto version = number_at<uint16_t>(bytes, kMagic.size());
  const auto complement = number_at<uint16_t>(bytes, kMagic.size() + 2);
  if (!bytes.starts_with(kMagic) || (version ^ complement) != UINT16_MAX) return false;
  if (version > kFormatVersion) {
    throw NewerFormat(fmt::format("it has format {}, and this gtime reads up to {}; upgrade gtime",
                                  version, kFormatVersion));
  }
  return true;
}

}  // namespace

std::string file_header() {
  std::string bytes(kMagic);
  append_number(bytes, kFormatVersion);
  append_number(bytes, static_cast<uint16_t>(~kFormatVersion));
  return bytes;
}

void append_frame(std::string& bytes, FrameKind kind, std::string_view payload) {
  bytes += kFrameMarker;
  append_number(bytes, kind);
  append_number(bytes, static_cast<uint32_t>(payload.size()));
  append_number(bytes, checksum(kind, payload));
  bytes += payload;
}

FileHealth read_frames(std::string_view bytes,
                       const std::function<void(FrameKind, std::string_view)>& visit) {
  if (bytes.size() < kHeaderBytes) return {.cut_off = true};
  FileHealth health{.damaged = !check_header(bytes)};
  bytes.remove_prefix(kHeaderBytes);
  // A file of false markers would have its rest summed again from each of them.
  const size_t max_summed_in_vain = 16 * bytes.size();
  for (size_t summed_in_vain = 0; !bytes.empty() && summed_in_vain <= max_summed_in_vain;) {
    // A copy that was appended to the file would count everything twice.
    if (bytes.starts_with(kMagic)) return {.damaged = true};
    if (bytes.size() < kPayloadAt) {
      health.cut_off = true;
      break;
    }
    const auto kind = number_at<FrameKind>(bytes, kKindAt);
    const auto size = number_at<uint32_t>(bytes, kSizeAt);
    const std::string_view payload = bytes.substr(kPayloadAt, size);
    const bool marked = bytes.starts_with(kFrameMarker);
    const bool whole = payload.size() == size;
    if (marked && whole && checksum(kind, payload) == number_at<uint64_t>(bytes, kChecksumAt)) {
      // An intact frame after a seeming cut shows that the cut was a damaged size.
      if (health.cut_off) health = {.damaged = true};
      try {
        visit(kind, payload);
      } catch (const BadFrame&) {
        health.damaged = true;
      }
      bytes.remove_prefix(kPayloadAt + size);
      continue;
    }
    if (marked && whole) summed_in_vain += size;
    if (marked && !whole) health.cut_off = true;
    if (!health.cut_off) health.damaged = true;
    bytes.remove_prefix(std::min(bytes.size(), bytes.find(kFrameMarker, 1)));
  }
  return health;
}

}  // namespace gtime
