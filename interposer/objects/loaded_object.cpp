#include "objects/loaded_object.hpp"

#include <algorithm>

namespace gtime {

LoadedObject::LoadedObject(const dl_phdr_info& info)
    : bias_(info.dlpi_addr),
      name_(info.dlpi_name),
      headers_(info.dlpi_phdr, info.dlpi_phnum),
      counts_{info.dlpi_adds, info.dlpi_subs} {
  for (const ElfW(Phdr) & segment : headers_) {
    if (segment.p_type == PT_DYNAMIC) dynamic_ = at<const ElfW(Dyn)>(segment.p_vaddr);
  }
}

AddressRange LoadedObject::segments(uint32_t type, uint32_t flags) const {
  AddressRange range;
  for (const ElfW(Phdr) & segment : headers_) {
    if (segment.p_type != type || (segment.p_flags & flags) != flags) continue;
    const uintptr_t begin = bias_ + segment.p_vaddr;
    range = {range.end == 0 ? begin : range.begin, begin + segment.p_memsz};
  }
  return range;
}

uintptr_t LoadedObject::entry(int tag) const {
  for (const auto* each = dynamic_; each != nullptr && each->d_tag != DT_NULL; ++each) {
    if (each->d_tag == tag) return each->d_un.d_val;
  }
  return 0;
}

std::string_view LoadedObject::soname() const {
  const uintptr_t offset = entry(DT_SONAME);
  return offset != 0 ? table<char>(DT_STRTAB) + offset : "";
}

LoadedObject::Relocations LoadedObject::data_relocations() const {
  const Relocations all(table<ElfW(Rela)>(DT_RELA), entry(DT_RELASZ) / sizeof(ElfW(Rela)));
  // Those that name no symbol come first, and are nearly all.
  return all.subspan(std::min(entry(DT_RELACOUNT), all.size()));
}

LoadedObject::Relocations LoadedObject::call_relocations() const {
  return {table<ElfW(Rela)>(DT_JMPREL), entry(DT_PLTRELSZ) / sizeof(ElfW(Rela))};
}

bool LoadedObject::fills_in_an_address(const ElfW(Rela) & relocation) {
  const auto type = ELF64_R_TYPE(relocation.r_info);
#ifdef __aarch64__
  return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT || type == R_AARCH64_ABS64;
#else
  return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
#endif
}

LoadCounts load_counts() {
  LoadCounts counts;
  search_objects([&](const LoadedObject& first) {
    counts = first.counts();
    return true;
  });
  return counts;
}

std::optional<LoadedObject> shim_object() {
  std::optional<LoadedObject> shim;
  search_objects([&](const LoadedObject& object) {
    if (object.segments().contains(reinterpret_cast<uintptr_t>(&shim_object))) shim = object;
    return shim.has_value();
  });
  return shim;
}

}  // namespace gtime
