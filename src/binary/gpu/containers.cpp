#include <algorithm>
#include <array>

#include "binary/gpu/formats.hpp"

namespace gtime::binary {
namespace {

// What a look at a magic number counts as, so that a file full of them is soon refused.
constexpr uint64_t kLookBytes = 16 << 10;

struct Container {
  std::string_view magic;
  uint64_t (*read)(const Region&, GpuCode&);
};
constexpr std::array kContainers = {
    Container{kFatbinMagic, read_fatbin},
    Container{kBundleMagic, read_bundle},
    Container{kCompressedBundleMagic, read_compressed_bundle},
};
constexpr std::array kMagics = {kFatbinMagic, kBundleMagic, kCompressedBundleMagic, kElfMagic};

const Container* container_at(const Region& region) {
  const std::string head = region.head(kBundleMagic.size());
  const auto found = std::ranges::find_if(
      kContainers, [&](const Container& container) { return head.starts_with(container.magic); });
  return found == kContainers.end() ? nullptr : &*found;
}

// An ELF image does not state its size, but both vendors' linkers end it with one of its tables.
uint64_t read_embedded_elf(const Region& region, GpuCode& code) {
  const auto header = value_at<Elf64_Ehdr>(region.head(sizeof(Elf64_Ehdr)));
  if (header.e_machine != EM_CUDA && header.e_machine != EM_AMDGPU) return 0;
  const uint64_t size = std::max(header.e_shoff + uint64_t{header.e_shnum} * header.e_shentsize,
                                 header.e_phoff + uint64_t{header.e_phnum} * header.e_phentsize);
  read_gpu_elf({region.part(0, size, "GPU code").read(), region.input()}, code);
  return size;
}

}  // namespace

bool begins_with_container(const Region& region) { return container_at(region) != nullptr; }

void read_containers(const Region& region, GpuCode& code) {
  for (uint64_t at = region.skip_zeros(0); at < region.size();) {
    const Region rest = region.from(at);
    const Container* container = container_at(rest);
    if (container == nullptr) rest.throw_damaged("GPU code has no valid header");
    at = region.skip_zeros(at + container->read(rest, code));
  }
}

void search_for_code(const Region& region, GpuCode& code) {
  uint64_t read_to = 0;
  region.search(kMagics, [&](std::string_view, uint64_t at) {
    if (at < read_to) return;
    region.input().count_work(kLookBytes);
    const Region rest = region.from(at);
    const Container* container = container_at(rest);
    const uint64_t pieces_before = code.pieces();
    try {
      read_to = at + (container != nullptr ? container->read : read_embedded_elf)(rest, code);
    } catch (const Damaged&) {
      // Other data can hold a magic number too, as a program that looks for one does.
      if (code.pieces() > pieces_before) code.add_unread(Unread::damaged);
    }
  });
}

bool read_gpu_elf(const ElfFile& elf, GpuCode& code) {
  const auto machine = elf.header().e_machine;
  if (machine == EM_CUDA) read_cubin(elf, architecture_of_cubin(elf), code);
  if (machine == EM_AMDGPU) read_code_object(elf, architecture_of_code_object(elf), code);
  return machine == EM_CUDA || machine == EM_AMDGPU;
}

}  // namespace gtime::binary
