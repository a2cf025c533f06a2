#include "binary/symbols/machine_code.hpp"

#include <algorithm>
#include <set>

#include "names/text.hpp"

namespace gtime::binary {
namespace {

constexpr uint64_t kLargestScannedFunction = 16384;
constexpr uint64_t kLongestQuotedName = 64;

struct CodeExtent {
  uint64_t start = 0;
  uint64_t size = 0;
};

// Stripping keeps .eh_frame_hdr, a sorted table of each function's start and its unwinding entry.
CodeExtent extent_of_function(HostFile& file, uint64_t address) {
  // The version, and the encodings of 32 bits that every linker chooses.
  constexpr std::string_view kUsualTable = "\x01\x1b\x03\x3b";
  const std::vector<GElf_Phdr>& segments = file.elf().segments();
  const auto segment = std::ranges::find(segments, PT_GNU_EH_FRAME, &GElf_Phdr::p_type);
  if (segment == segments.end() || file.loaded_at(segment->p_vaddr, 4) != kUsualTable) return {};
  const uint64_t table = segment->p_vaddr;
  const auto number_at = [&](uint64_t at) { return value_at<int32_t>(file.loaded_at(at, 4)); };
  const auto row_at = [&](uint64_t index) { return table + 12 + 8 * index; };

  uint64_t first = 0;
  uint64_t count = static_cast<uint32_t>(number_at(table + 8));
  if (count == 0) return {};
  for (; count > 1; count -= count / 2) {
    if (table + number_at(row_at(first + count / 2)) <= address) first += count / 2;
  }
  const uint64_t start = table + number_at(row_at(first));
  const uint64_t start_field = table + number_at(row_at(first) + 4) + 8;
  if (start_field + number_at(start_field) != start) return {};
  const uint64_t size = static_cast<uint32_t>(number_at(start_field + 4));
  return address - start < size ? CodeExtent{start, size} : CodeExtent{};
}

// Instructions are not decoded, so a few of these are chance. They point at nothing of note.
std::set<uint64_t> addresses_taken(std::string_view code, uint64_t start, bool has_fixed_address) {
  std::set<uint64_t> addresses;
  for (size_t at = 2; at + 4 <= code.size(); ++at) {
    const bool is_relative_lea = code[at - 2] == '\x8d' && (code[at - 1] & 0xc7) == 0x05;
    const bool is_immediate_mov = (code[at - 1] & 0xf8) == 0xb8;
    if (is_relative_lea) addresses.insert(start + at + 4 + value_at<int32_t>(code, at));
    if (is_immediate_mov && has_fixed_address) addresses.insert(value_at<uint32_t>(code, at));
  }
  return addresses;
}

uint64_t past_jump(std::string_view code, uint64_t address) {
  constexpr std::string_view kEndbr64 = "\xf3\x0f\x1e\xfa";
  const size_t at = code.starts_with(kEndbr64) ? kEndbr64.size() : 0;
  if (code.size() < at + 5) return address;
  if (code[at] == '\xe9') return address + at + 5 + value_at<int32_t>(code, at + 1);
  if (code[at] == '\xeb') return address + at + 2 + value_at<int8_t>(code, at + 1);
  return address;
}

bool is_executable_address(const ElfFile& elf, uint64_t address) {
  return std::ranges::any_of(elf.segments(), [&](const GElf_Phdr& segment) {
    return (segment.p_flags & PF_X) != 0 && address - segment.p_vaddr < segment.p_filesz;
  });
}

}  // namespace

CodeTraits read_code_traits(HostFile& file, uint64_t address) {
  const GElf_Ehdr& header = file.elf().header();
  if (header.e_machine != EM_X86_64) return {};
  const auto [start, size] = extent_of_function(file, address);
  if (size > kLargestScannedFunction) return {};
  CodeTraits traits{.start = start};
  const std::string code = file.loaded_at(start, size);
  for (const uint64_t taken : addresses_taken(code, start, header.e_type == ET_EXEC)) {
    const std::string bytes = file.loaded_at(taken, kLongestQuotedName);
    const auto end = std::ranges::find_if_not(bytes, is_identifier_char);
    if (end != bytes.begin() && end != bytes.end() && *end == '\0') {
      traits.quoted_names.emplace_back(bytes.begin(), end);
    }
    if (is_executable_address(file.elf(), taken)) {
      traits.functions_taken.push_back(past_jump(bytes, taken));
    }
  }
  return traits;
}

}  // namespace gtime::binary
