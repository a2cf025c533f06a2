// NVIDIA's machine code. The format is not published: the names here are those that
// `cuobjdump -elf` prints.

#include <unordered_map>

#include "binary/gpu/formats.hpp"

namespace gtime::binary {
namespace {

constexpr unsigned char kStoEntry = 0x10;
constexpr uint8_t kEifmtSval = 4;
constexpr uint8_t kEiattrMinStackSize = 0x12;
constexpr uint8_t kEiattrRegcount = 0x2f;
constexpr uint8_t kEicompatAcceleratorTarget = 9;
constexpr uint32_t kUnknownStack = 0xffffffff;

// Calls `visit` with the number and the value of each attribute in a section.
template <class Visit>
void for_each_attribute(const ElfFile& cubin, std::string_view section_name, const Visit& visit) {
  struct Header {
    uint8_t format;
    uint8_t attribute;
    uint16_t value_or_size;
  };
  const ElfFile::Section* section = cubin.find_section(section_name);
  std::string_view rest = section != nullptr ? cubin.bytes_of(*section) : "";
  while (!rest.empty()) {
    const auto header = value_at<Header>(rest);
    const size_t size = header.format == kEifmtSval ? header.value_or_size : 0;
    if (!fits(sizeof header, size, rest.size())) throw Damaged("a cubin's attribute is cut short");
    visit(header.attribute, header.format == kEifmtSval
                                ? rest.substr(sizeof header, size)
                                : rest.substr(offsetof(Header, value_or_size), sizeof(uint16_t)));
    rest.remove_prefix(sizeof header + size);
  }
}

// By what follows `prefix` in their names, which is a function's.
auto sections_after(const ElfFile& cubin, std::string_view prefix) {
  std::unordered_map<std::string_view, const GElf_Shdr*> headers;
  for (const ElfFile::Section& section : cubin.sections()) {
    if (section.name.starts_with(prefix)) {
      headers[section.name.substr(prefix.size())] = &section.header;
    }
  }
  return headers;
}

}  // namespace

Architecture architecture_of_cubin(const ElfFile& cubin) {
  // From version 8 of the ABI on, the flags are laid out anew; CUDA 13 moved the "a" out of them.
  const bool is_old = cubin.header().e_ident[EI_ABIVERSION] < 8;
  const uint32_t flags = cubin.header().e_flags;
  bool is_specific = (flags & (is_old ? 0x800 : 0x8)) != 0;
  for_each_attribute(cubin, ".nv.compat", [&](uint8_t attribute, std::string_view value) {
    if (attribute == kEicompatAcceleratorTarget) is_specific = value_at<uint8_t>(value) != 0;
  });
  return {"sm_" + std::to_string((is_old ? flags : flags >> 8) & 0xff) + (is_specific ? "a" : "")};
}

void read_cubin(const ElfFile& cubin, const Architecture& architecture, GpuCode& code) {
  code.add_piece(architecture);
  std::unordered_map<uint32_t, uint32_t> registers_by_symbol;
  std::unordered_map<uint32_t, uint32_t> stack_by_symbol;
  for_each_attribute(cubin, ".nv.info", [&](uint8_t attribute, std::string_view value) {
    if (attribute != kEiattrRegcount && attribute != kEiattrMinStackSize) return;
    auto& by_symbol = attribute == kEiattrRegcount ? registers_by_symbol : stack_by_symbol;
    by_symbol[value_at<uint32_t>(value)] = value_at<uint32_t>(value, sizeof(uint32_t));
  });
  const auto texts = sections_after(cubin, ".text.");
  const auto shared = sections_after(cubin, ".nv.shared.");

  const std::vector<ElfFile::Symbol> symbols = cubin.symbols();
  for (uint32_t index = 0; index < symbols.size(); ++index) {
    const auto& [name, entry] = symbols[index];
    if (GELF_ST_TYPE(entry.st_info) != STT_FUNC || (entry.st_other & kStoEntry) == 0 ||
        entry.st_shndx == SHN_UNDEF) {
      continue;
    }
    // Linking adds what the functions that a kernel calls need, and lays out its shared memory.
    // cuBLAS has finished code of this type too, which is known by its stack size.
    if (cubin.header().e_type == ET_REL && !stack_by_symbol.contains(index)) {
      code.add_kernel(name, {architecture});
      continue;
    }
    Build build{.architecture = architecture,
                .shared_bytes = shared.contains(name) ? shared.at(name)->sh_size : 0};
    if (registers_by_symbol.contains(index)) {
      build.registers = registers_by_symbol[index];
    } else if (texts.contains(name) && texts.at(name)->sh_info >> 24 != 0) {
      build.registers = texts.at(name)->sh_info >> 24;  // where assemblers without that put it
    }
    if (stack_by_symbol.contains(index) && stack_by_symbol[index] != kUnknownStack) {
      build.stack_bytes = stack_by_symbol[index];
    }
    code.add_kernel(name, std::move(build));
  }
}

}  // namespace gtime::binary
