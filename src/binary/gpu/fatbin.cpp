// NVIDIA publishes no more of this format than its sections' names. The rest is what the output of
// CUDA 11 to 13 holds, checked against cuobjdump.

#include <lz4.h>
#include <zstd.h>

#include "binary/gpu/formats.hpp"

namespace gtime::binary {
namespace {

struct FatbinHeader {
  char magic[kFatbinMagic.size()];
  uint64_t entries_size;
};

struct EntryHeader {
  uint16_t kind;
  uint16_t version;
  uint32_t header_size;
  uint64_t padded_size;
  uint32_t compressed_size;
  uint32_t options_offset;
  uint32_t code_version;
  uint32_t architecture;
  uint32_t name_offset;
  uint32_t name_size;
  uint64_t flags;
  uint64_t key;  // not zero if the entry is encrypted
  uint64_t expanded_size;
};
static_assert(sizeof(EntryHeader) == 64);

constexpr uint16_t kPtxEntry = 1;
constexpr uint16_t kCubinEntry = 2;
constexpr uint16_t kLtoEntry = 8;

constexpr uint64_t kLz4Flag = 0x2000;
constexpr uint64_t kZstdFlag = 0x8000;
constexpr uint64_t kSpecificFlag = 0x100000;
constexpr uint64_t kFamilyFlag = 0x200000;

template <class Header>
Header header_of(const Region& region, std::string_view what) {
  return value_at<Header>(region.part(0, sizeof(Header), what).read().view());
}

Architecture architecture_of(const EntryHeader& entry, const char* prefix) {
  const bool is_specific = (entry.flags & kSpecificFlag) != 0;
  const bool is_family = (entry.flags & kFamilyFlag) != 0;
  return {prefix + std::to_string(entry.architecture) + (is_specific ? "a" : is_family ? "f" : "")};
}

bool is_compressed(const EntryHeader& entry) { return (entry.flags & (kLz4Flag | kZstdFlag)) != 0; }

Buffer expand(const EntryHeader& entry, const Region& payload) {
  if (!is_compressed(entry)) return payload.read();
  const Buffer packed = payload.part(0, entry.compressed_size, "compressed code").read();
  Buffer image(entry.expanded_size);
  payload.input().count_work(image.size());
  // Neither size is over a Buffer's limit, so both fit in an int.
  const size_t size =
      (entry.flags & kZstdFlag) != 0
          ? ZSTD_decompress(image.data(), image.size(), packed.view().data(), packed.size())
          : LZ4_decompress_safe(packed.view().data(), image.data(), static_cast<int>(packed.size()),
                                static_cast<int>(image.size()));
  if (size != image.size()) payload.throw_damaged("compressed code cannot be expanded");
  return image;
}

void read_entry(const EntryHeader& entry, const Region& payload, GpuCode& code) {
  if (code.origin() == Origin::link_leftover && entry.kind != kPtxEntry) return;
  const bool is_legible = entry.key == 0 && (is_compressed(entry) || entry.compressed_size == 0);
  if (entry.kind == kLtoEntry) {
    code.add_piece(architecture_of(entry, "lto_"));
    code.add_unread(Unread::compiler_code);
  } else if (entry.kind == kPtxEntry && is_legible) {
    read_ptx(expand(entry, payload).view(), architecture_of(entry, "compute_"), code);
  } else if (entry.kind == kCubinEntry && is_legible) {
    read_cubin({expand(entry, payload), payload.input()}, architecture_of(entry, "sm_"), code);
  } else {
    code.add_unread(Unread::unknown_format);
  }
}

}  // namespace

uint64_t read_fatbin(const Region& region, GpuCode& code) {
  const auto header = header_of<FatbinHeader>(region, "a fat binary");
  const Region entries = region.part(sizeof header, header.entries_size, "a fat binary");
  for (Region rest = entries; rest.size() > 0;) {
    const auto entry = header_of<EntryHeader>(rest, "a fat binary's entry");
    if (entry.header_size < sizeof entry) rest.throw_damaged("a fat binary's entry is not valid");
    read_entry(entry, rest.part(entry.header_size, entry.padded_size, "a fat binary's entry"),
               code);
    rest = rest.from(entry.header_size + entry.padded_size);
  }
  return sizeof header + entries.size();
}

}  // namespace gtime::binary
