#include "binary/gpu/inventory.hpp"

#include <link.h>

#include <algorithm>
#include <array>

#include "binary/gpu/formats.hpp"

// The linker's name for this program's own ELF header.
extern "C" const ElfW(Ehdr) __ehdr_start;

namespace gtime::binary {
namespace {

constexpr size_t kLongestMagic = 8;

struct ForeignFormat {
  std::string_view magic;
  const char* refusal;
};
constexpr std::array kForeignFormats = {
    ForeignFormat{"#!", "is a script; inspect the program or the libraries that it runs"},
    ForeignFormat{"!<arch>\n", "is a static library; inspect a program that links it, or a member"},
    ForeignFormat{"PK\3\4", "is a zip archive or a wheel; unpack it and inspect its libraries"},
    ForeignFormat{"MZ", "is a Windows program or library; gtime reads only Linux's"},
};

bool is_data(const GElf_Shdr& header) {
  return header.sh_type == SHT_PROGBITS &&
         (header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC;
}

// No value for a section that is not searched.
std::optional<Origin> origin_of(const ElfFile::Section& section, FileKind kind) {
  if (section.name == ".nv_fatbin" || section.name == ".hip_fatbin") return Origin::code_section;
  if (section.name == "__nv_relfatbin") {
    return kind == FileKind::object ? Origin::code_section : Origin::link_leftover;
  }
  return is_data(section.header) ? std::optional(Origin::data) : std::nullopt;
}

void read_sections(const ElfFile& elf, const Region& file, FileKind kind, GpuCode& code) {
  // In this order, so that code which is in two places gets the first as its origin.
  for (const Origin origin : {Origin::code_section, Origin::link_leftover, Origin::data}) {
    code.set_origin(origin);
    for (const ElfFile::Section& section : elf.sections()) {
      if (origin_of(section, kind) != origin) continue;
      if (section.header.sh_type == SHT_NOBITS) {
        code.add_unread(Unread::elsewhere);
        continue;
      }
      const Region region =
          file.part(section.header.sh_offset, section.header.sh_size, "a section");
      origin == Origin::data ? search_for_code(region, code) : read_containers(region, code);
    }
  }
  for (const ElfFile::Section& section : elf.sections()) {
    if (section.name == ".llvm.offloading" ||
        section.name.starts_with("__CLANG_OFFLOAD_BUNDLE__hip")) {
      code.add_unread(Unread::offloading);
    }
  }
}

FileKind kind_of(const ElfFile& elf, const ElfFile::Dynamic& dynamic, bool has_interpreter) {
  switch (elf.header().e_type) {
    case ET_REL:
      return FileKind::object;
    case ET_EXEC:
      return FileKind::program;
    case ET_DYN:
      // Old linkers set no flag, and a library such as the C library can be run too.
      return dynamic.is_program || (has_interpreter && dynamic.soname.empty())
                 ? FileKind::program
                 : FileKind::shared_library;
    case ET_CORE:
      throw BadFile("is a core dump; inspect the program that left it");
    default:
      throw BadFile("is an ELF file of an unknown kind");
  }
}

void read_host_file(const ElfFile& elf, const Region& file, Inventory& inventory) {
  const ElfFile::Section* text = elf.find_section(".text");
  if (text != nullptr && text->header.sh_type == SHT_NOBITS) {
    throw BadFile("holds only debugging information; inspect the file that it belongs to");
  }
  const std::vector<GElf_Phdr>& segments = elf.segments();
  const ElfFile::Dynamic dynamic = elf.dynamic();
  inventory.kind =
      kind_of(elf, dynamic, std::ranges::count(segments, PT_INTERP, &GElf_Phdr::p_type) > 0);
  inventory.is_stripped = elf.find_section(".symtab") == nullptr;
  inventory.is_for_this_machine = elf.header().e_machine == __ehdr_start.e_machine &&
                                  elf.header().e_ident[EI_CLASS] == __ehdr_start.e_ident[EI_CLASS];
  inventory.libraries = dynamic.needed;

  std::vector<Region> loaded;
  for (const GElf_Phdr& segment : segments) {
    if (segment.p_type != PT_LOAD || segment.p_filesz == 0) continue;
    loaded.push_back(file.part(segment.p_offset, segment.p_filesz, "a segment"));
  }
  inventory.runtimes = find_runtimes(dynamic, elf.symbols(SHT_DYNSYM), loaded);
  if (!elf.sections().empty()) return read_sections(elf, file, inventory.kind, inventory.code);
  inventory.code.set_origin(Origin::data);
  for (const Region& segment : loaded) search_for_code(segment, inventory.code);
}

[[noreturn]] void refuse_foreign(std::string_view head) {
  if (head.empty()) throw BadFile("is empty");
  for (const ForeignFormat& format : kForeignFormats) {
    if (head.starts_with(format.magic)) throw BadFile(format.refusal);
  }
  throw BadFile("is not a program, a library or compiled GPU code");
}

}  // namespace

Inventory take_inventory(Input& input) {
  const Region file(input);
  Inventory inventory;
  if (begins_with_container(file)) {
    read_containers(file, inventory.code);
    return inventory;
  }
  if (const std::string head = file.head(kLongestMagic); !head.starts_with(kElfMagic)) {
    refuse_foreign(head);
  }
  const ElfFile elf(input);
  if (!read_gpu_elf(elf, inventory.code)) read_host_file(elf, file, inventory);
  return inventory;
}

}  // namespace gtime::binary
