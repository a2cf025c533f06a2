// The formats are in Clang's ClangOffloadBundler.rst.

#include <algorithm>

#include "binary/gpu/decompressor.hpp"
#include "binary/gpu/formats.hpp"

namespace gtime::binary {
namespace {

constexpr uint64_t kMaxEntries = 4096;
constexpr uint64_t kLongestId = 1024;
constexpr std::string_view kBitcodeMagic = "BC\xc0\xde";
constexpr std::string_view kSpirvMagic = "\x03\x02\x23\x07";

struct Entry {
  uint64_t offset;
  uint64_t size;
  std::string id;  // "hipv4-amdgcn-amd-amdhsa--gfx90a"
};

uint64_t take_number(Decompressor& stream) {
  return value_at<uint64_t>(stream.take(sizeof(uint64_t)).view());
}

std::vector<Entry> take_entries(Decompressor& stream, const Region& place) {
  const auto require = [&](bool holds) {
    if (!holds) place.throw_damaged("an offload bundle's header is not valid");
  };
  require(stream.take(kBundleMagic.size()).view() == kBundleMagic);
  const uint64_t count = take_number(stream);
  require(count <= kMaxEntries);
  std::vector<Entry> entries(count);
  for (Entry& entry : entries) {
    entry.offset = take_number(stream);
    entry.size = take_number(stream);
    const uint64_t id_size = take_number(stream);
    require(id_size <= kLongestId);
    entry.id = stream.take(id_size).view();
  }
  std::erase_if(entries, [](const Entry& entry) { return entry.size == 0; });
  std::ranges::sort(entries, {}, &Entry::offset);
  return entries;
}

void read_bundle_from(Decompressor& stream, const Region& place, GpuCode& code) {
  for (const Entry& entry : take_entries(stream, place)) {
    if (entry.offset < stream.position()) place.throw_damaged("an offload bundle's parts overlap");
    stream.skip(entry.offset - stream.position());
    Buffer image = stream.take(entry.size);
    if (entry.id.starts_with("host-")) continue;
    const Architecture architecture = architecture_of_target(entry.id);
    if (image.view().starts_with(kElfMagic)) {
      read_code_object({std::move(image), place.input()}, architecture, code);
      continue;
    }
    const bool is_intermediate =
        image.view().starts_with(kBitcodeMagic) || image.view().starts_with(kSpirvMagic);
    code.add_piece(architecture);
    code.add_unread(is_intermediate ? Unread::compiler_code : Unread::unknown_format);
  }
}

}  // namespace

uint64_t read_bundle(const Region& region, GpuCode& code) {
  Decompressor stream(region, Compression::none);
  read_bundle_from(stream, region, code);
  return stream.position();
}

uint64_t read_compressed_bundle(const Region& region, GpuCode& code) {
  // After the magic, the version and the method come a total size, which version 1 lacks, the
  // expanded size and a hash of 8 bytes. Version 3 doubled the width of the sizes.
  const std::string header = region.head(32);
  const auto version = value_at<uint16_t>(header, 4);
  const auto method = value_at<uint16_t>(header, 6);
  if (version < 1 || version > 3 || method > 1) {
    region.throw_damaged("a compressed offload bundle has an unknown version or method");
  }
  const uint64_t header_size = version == 1 ? 20 : version == 2 ? 24 : 32;
  const uint64_t expanded_size =
      version == 3 ? value_at<uint64_t>(header, 16) : value_at<uint32_t>(header, header_size - 12);

  Decompressor stream(region.from(header_size),
                      method == 0 ? Compression::zlib : Compression::zstd);
  read_bundle_from(stream, region, code);
  if (stream.position() > expanded_size) {
    region.throw_damaged("compressed code is longer than it says");
  }
  stream.skip(expanded_size - stream.position());
  stream.finish();
  return header_size + stream.source_position();
}

}  // namespace gtime::binary
