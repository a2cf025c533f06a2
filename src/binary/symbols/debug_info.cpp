#include "binary/symbols/debug_info.hpp"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include "binary/symbols/debug_files.hpp"
#include "binary/symbols/function_symbols.hpp"

namespace gtime::binary {
namespace {

constexpr size_t kDeepestEntry = 256;
// Entries can share one long list of ranges, so a small file could ask for any number.
constexpr size_t kMaxCodeRanges = size_t{1} << 24;

using CodeRanges = std::vector<AddressMap<Dwarf_Off>::Entry>;

void add_code_ranges(Dwarf_Die& entry, CodeRanges& ranges) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(&entry, at, &base, &start, &end)) > 0;) {
    if (ranges.size() == kMaxCodeRanges) throw Damaged("its code has too many parts");
    ranges.push_back({start, end, dwarf_dieoffset(&entry)});
  }
}

// A function can stand anywhere: Clang puts it in its namespace, and GCC puts a lambda's inside the
// function round it, whose code does not cover it. dwarf_getscopes misses those.
void add_function_ranges(Dwarf_Die& parent, CodeRanges& ranges, size_t depth = 0) {
  Dwarf_Die entry;
  if (depth == kDeepestEntry || dwarf_child(&parent, &entry) != 0) return;
  do {
    const int tag = dwarf_tag(&entry);
    if (tag == DW_TAG_subprogram) add_code_ranges(entry, ranges);
    if (tag != DW_TAG_inlined_subroutine) add_function_ranges(entry, ranges, depth + 1);
  } while (dwarf_siblingof(&entry, &entry) == 0);
}

bool enter_scope_at(Dwarf_Die& scope, uint64_t address) {
  Dwarf_Die child;
  if (dwarf_child(&scope, &child) != 0) return false;
  while (dwarf_haspc(&child, address) != 1) {
    if (dwarf_siblingof(&child, &child) != 0) return false;
  }
  scope = child;
  return true;
}

std::string_view text_attribute(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute));
  return text != nullptr ? text : "";
}

Dwarf_Word number_attribute(Dwarf_Die& entry, unsigned name, Dwarf_Word otherwise) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  return dwarf_formudata(dwarf_attr(&entry, name, &attribute), &number) == 0 ? number : otherwise;
}

// GCC gives a static function no mangled name here, so its symbol says more.
FunctionName name_of_entry(Dwarf_Die& function, std::string_view symbol) {
  for (const std::string_view name : {text_attribute(function, DW_AT_linkage_name),
                                      text_attribute(function, DW_AT_MIPS_linkage_name), symbol}) {
    if (!name.empty()) return function_name_of(name);
  }
  // It has neither scopes nor parameters, but may have template arguments.
  const std::string name(text_attribute(function, DW_AT_name));
  const size_t symbols_end =
      name.starts_with("operator<") ? name.find_first_not_of("<=>", name.find('<')) : 0;
  return {name, name.substr(0, name.find('<', symbols_end))};
}

std::string full_source_path(Dwarf_Die& unit, const char* name) {
  if (name == nullptr) return {};
  const std::filesystem::path folder = text_attribute(unit, DW_AT_comp_dir);
  return (folder.is_absolute() ? folder / name : name).lexically_normal();
}

SourceFrame place_of_code(Dwarf_Die& unit, uint64_t address) {
  Dwarf_Line* row = dwarf_getsrc_die(&unit, address);
  int line = 0;
  if (row == nullptr || dwarf_lineno(row, &line) != 0) return {};
  return {.file = full_source_path(unit, dwarf_linesrc(row, nullptr, nullptr)),
          .line = static_cast<uint32_t>(line)};
}

SourceFrame place_of_call(Dwarf_Die& unit, Dwarf_Die& inlined) {
  Dwarf_Files* files = nullptr;
  size_t count = 0;
  if (dwarf_getsrcfiles(&unit, &files, &count) != 0) return {};
  const Dwarf_Word index = number_attribute(inlined, DW_AT_call_file, count);
  if (index >= count) return {};
  return {.file = full_source_path(unit, dwarf_filesrc(files, index, nullptr, nullptr)),
          .line = static_cast<uint32_t>(number_attribute(inlined, DW_AT_call_line, 0))};
}

// libdw expands every compressed section at once, to whatever size it claims.
void count_expansion(HostFile& file) {
  for (const ElfFile::Section& section : file.elf().sections()) {
    if ((section.header.sh_flags & SHF_COMPRESSED) != 0) {
      const std::string header = file.region_of(section).head(sizeof(Elf64_Chdr));
      file.input().count_work(value_at<Elf64_Chdr>(header).ch_size);
    } else if (section.name.starts_with(".zdebug")) {
      // "ZLIB", then the size with its highest byte first.
      const std::string header = file.region_of(section).head(12);
      file.input().count_work(__builtin_bswap64(value_at<uint64_t>(header, 4)));
    }
  }
}

}  // namespace

bool DebugInfo::is_in(const HostFile& file) {
  return file.elf().find_section(".debug_info") != nullptr ||
         file.elf().find_section(".zdebug_info") != nullptr;
}

DebugInfo::MappedDwarf::MappedDwarf(HostFile& source)
    : file(source),
      elf(elf_begin(source.input().descriptor(), ELF_C_READ_MMAP, nullptr), elf_end),
      dwarf(nullptr, dwarf_end) {
  count_expansion(file);
  if (elf) dwarf.reset(dwarf_begin_elf(elf.get(), DWARF_C_READ, nullptr));
  if (!dwarf) {
    throw BadFile(std::string("has debug information that cannot be read: ") + dwarf_errmsg(-1));
  }
}

DebugInfo::DebugInfo(HostFile& file) : own_(file) {
  attach_common_file();
  index_units();
}

void DebugInfo::attach_common_file() {
  const char* name = nullptr;
  const void* id = nullptr;
  const ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(own_.dwarf.get(), &name, &id);
  if (id_size <= 0) return;
  const std::string build_id =
      in_hexadecimal({static_cast<const char*>(id), static_cast<size_t>(id_size)});
  common_file_ = find_common_file(own_.file, name, build_id);
  if (!common_file_) throw BadFile("has part of its debug information in a file that is missing");
  common_ = std::make_unique<MappedDwarf>(*common_file_);
  if (dwelf_dwarf_gnu_debugaltlink(common_->dwarf.get(), &name, &id) != 0) {
    throw Damaged("its debug information is a chain of files");
  }
  dwarf_setalt(own_.dwarf.get(), common_->dwarf.get());
}

// From the units themselves, since Clang writes no .debug_aranges. A skeleton of -gsplit-dwarf is
// left out: without its inlined calls, a line in a header would pass for the function's own.
void DebugInfo::index_units() {
  CodeRanges ranges;
  Dwarf_CU* unit = nullptr;
  Dwarf_Die entry;
  uint8_t type = 0;
  while (dwarf_get_units(own_.dwarf.get(), unit, &unit, nullptr, &type, &entry, nullptr) == 0) {
    if (type == DW_UT_compile) add_code_ranges(entry, ranges);
  }
  units_ = AddressMap<Dwarf_Off>(std::move(ranges));
}

// The function that holds the address, and then those that are inlined there.
std::vector<Dwarf_Die> DebugInfo::functions_at(Dwarf_Die& unit, uint64_t address) {
  const auto [functions, is_new] = functions_of_unit_.try_emplace(dwarf_dieoffset(&unit));
  if (is_new) {
    CodeRanges ranges;
    add_function_ranges(unit, ranges);
    functions->second = AddressMap<Dwarf_Off>(std::move(ranges));
  }
  const Dwarf_Off* offset = functions->second.find(address);
  Dwarf_Die scope;
  if (offset == nullptr || dwarf_offdie(own_.dwarf.get(), *offset, &scope) == nullptr) return {};
  std::vector<Dwarf_Die> inline_chain = {scope};
  for (size_t depth = 0; depth < kDeepestEntry && enter_scope_at(scope, address); ++depth) {
    if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine) inline_chain.push_back(scope);
  }
  return inline_chain;
}

std::vector<SourceFrame> DebugInfo::frames_at(uint64_t address, std::string_view symbol) {
  // Touching a mapped page past the end of a file that was cut short raises a signal.
  if (own_.file.has_changed() || (common_file_ && common_file_->has_changed())) {
    throw BadFile("changed while it was read");
  }
  const Dwarf_Off* offset = units_.find(address);
  Dwarf_Die unit;
  if (offset == nullptr || dwarf_offdie(own_.dwarf.get(), *offset, &unit) == nullptr) return {};
  std::vector<Dwarf_Die> inline_chain = functions_at(unit, address);
  // Code that has no entry, such as Clang's stub for a kernel, would get the line before it.
  if (inline_chain.empty()) return {};
  std::vector<SourceFrame> frames = {place_of_code(unit, address)};
  for (; inline_chain.size() > 1; inline_chain.pop_back()) {
    frames.back().function = name_of_entry(inline_chain.back(), {});
    frames.push_back(place_of_call(unit, inline_chain.back()));
  }
  frames.back().function = name_of_entry(inline_chain.back(), symbol);
  return frames;
}

}  // namespace gtime::binary
