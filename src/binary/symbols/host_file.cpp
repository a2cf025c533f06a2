#include "binary/symbols/host_file.hpp"

#include <sys/stat.h>

namespace gtime::binary {
namespace {

// Merely opening a device can set it going.
const std::filesystem::path& unless_special(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_other(path, ignored)) throw BadFile("is not a regular file");
  return path;
}

Input& if_host_elf(Input& input) {
  const std::string start = Region(input).head(EI_NIDENT);
  if (!start.starts_with(kElfMagic)) throw BadFile("is not an ELF file");
  if (value_at<char>(start, EI_CLASS) != ELFCLASS64 ||
      value_at<char>(start, EI_DATA) != ELFDATA2LSB) {
    throw BadFile("is for another kind of machine");
  }
  return input;
}

int64_t modification_time_ns(const Input& input) {
  struct stat status {};
  fstat(input.descriptor(), &status);
  // Unsigned, since a file can claim any date.
  return static_cast<int64_t>(static_cast<uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 +
                              status.st_mtim.tv_nsec);
}

}  // namespace

HostFile::HostFile(const std::filesystem::path& path)
    : path_(path),
      input_(unless_special(path)),
      modified_unix_ns_(modification_time_ns(input_)),
      elf_(if_host_elf(input_)) {
  if (elf_.sections().empty()) throw BadFile("has no table of sections");
  for (const ElfFile::Note& note : elf_.notes()) {
    if (note.owner == "GNU" && note.type == NT_GNU_BUILD_ID && build_id_.empty()) {
      build_id_ = in_hexadecimal(note.bytes);
    }
  }
}

bool HostFile::has_changed() const { return modification_time_ns(input_) != modified_unix_ns_; }

Region HostFile::region_of(const ElfFile::Section& section) {
  return Region(input_).part(section.header.sh_offset, section.header.sh_size, "a section");
}

std::string HostFile::loaded_at(uint64_t address, uint64_t size) {
  for (const GElf_Phdr& segment : elf_.segments()) {
    if (segment.p_type != PT_LOAD || address - segment.p_vaddr >= segment.p_filesz) continue;
    const Region loaded = Region(input_).part(segment.p_offset, segment.p_filesz, "a segment");
    return loaded.from(address - segment.p_vaddr).head(size);
  }
  return {};
}

std::string in_hexadecimal(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const char byte : bytes) text += {kDigits[(byte >> 4) & 15], kDigits[byte & 15]};
  return text;
}

}  // namespace gtime::binary
