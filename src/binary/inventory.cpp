#include "binary/inventory.hpp"

#include <link.h>

#include <algorithm>
#include <array>

#include "binary/code_object.hpp"
#include "binary/cubin.hpp"
#include "binary/fatbin.hpp"
#include "binary/offload_bundle.hpp"

// The linker's name for this program's own ELF header.
extern "C" const ElfW(Ehdr) __ehdr_start;

namespace gtime::binary {
namespace {

constexpr size_t kLongestMagic = 32;

struct Container {
  std::string_view magic;
  uint64_t (*read)(const Region&, GpuCode&);
};
constexpr std::array kContainers = {
    Container{kFatbinMagic, read_fatbin},
    Container{kBundleMagic, read_bundle},
    Container{kCompressedBundleMagic, read_compressed_bundle},
};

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

const Container* container_at(const Region& region) {
  const std::string head = region.head(kLongestMagic);
  const auto found = std::ranges::find_if(
      kContainers, [&](const Container& container) { return head.starts_with(container.magic); });
  return found == kContainers.end() ? nullptr : &*found;
}

// The linker puts those of its object files one after another, with zeros between.
void read_containers(const Region& region, GpuCode& code) {
  for (uint64_t at = region.skip_zeros(0); at < region.size();) {
    const Region rest = region.from(at);
    const Container* container = container_at(rest);
    if (container == nullptr) rest.throw_damaged("GPU code has no valid header");
    at = region.skip_zeros(at + container->read(rest, code));
  }
}

// For a file that has lost its section headers.
void search_for_containers(const Region& segment, GpuCode& code) {
  std::array<std::string_view, kContainers.size()> magics;
  std::ranges::transform(kContainers, magics.begin(), &Container::magic);
  uint64_t read_to = 0;
  segment.search(magics, [&](std::string_view, uint64_t at) {
    const Region rest = segment.from(at);
    const Container* container = at >= read_to ? container_at(rest) : nullptr;
    try {
      if (container != nullptr) read_to = at + container->read(rest, code);
    } catch (const Damaged&) {
      // Other data can hold a magic number too, as the code that looks for one does.
      code.add_unread(kDamagedOrNoCode);
    }
  });
}

void read_sections(const ElfFile& elf, const Region& file, GpuCode& code) {
  // Relocatable code stays in a linked file, but only what was linked from it can run.
  const std::string_view cuda_section =
      elf.find_section(".nv_fatbin") != nullptr ? ".nv_fatbin" : "__nv_relfatbin";
  for (const auto& [name, header, index] : elf.sections()) {
    if (name == ".llvm.offloading" || name.starts_with("__CLANG_OFFLOAD_BUNDLE__hip")) {
      code.add_unread(kUnlinkedOffload);
    } else if (name != cuda_section && name != ".hip_fatbin") {
      continue;
    } else if (header.sh_type == SHT_NOBITS) {
      code.add_unread(kStoredElsewhere);
    } else {
      read_containers(file.part(header.sh_offset, header.sh_size, "a section"), code);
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
  inventory.runtimes = find_runtimes(dynamic, loaded);
  if (!elf.sections().empty()) return read_sections(elf, file, inventory.code);
  for (const Region& segment : loaded) search_for_containers(segment, inventory.code);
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
  if (container_at(file) != nullptr) {
    read_containers(file, inventory.code);
    return inventory;
  }
  if (const std::string head = file.head(kLongestMagic); !head.starts_with(kElfMagic)) {
    refuse_foreign(head);
  }
  const ElfFile elf(input);
  if (elf.header().e_machine == EM_CUDA) {
    read_cubin(elf, architecture_of_cubin(elf), inventory.code);
  } else if (elf.header().e_machine == EM_AMDGPU) {
    read_code_object(elf, {"gfx"}, inventory.code);
  } else {
    read_host_file(elf, file, inventory);
  }
  return inventory;
}

}  // namespace gtime::binary
