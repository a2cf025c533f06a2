#pragma once

#include "binary/elf/elf_file.hpp"

namespace gtime::binary {

// A 64-bit program or library of the host, or a file with its debug information.
class HostFile {
 public:
  // Throws std::system_error or BadFile.
  explicit HostFile(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  Input& input() { return input_; }
  const ElfFile& elf() const { return elf_; }
  // In hexadecimal; empty if it has none.
  const std::string& build_id() const { return build_id_; }
  int64_t modified_unix_ns() const { return modified_unix_ns_; }
  // Whether it was written to since it was opened.
  bool has_changed() const;

  Region region_of(const ElfFile::Section& section);
  // Up to `size` of the bytes that are loaded at `address`.
  std::string loaded_at(uint64_t address, uint64_t size);

 private:
  std::filesystem::path path_;
  Input input_;
  int64_t modified_unix_ns_;
  ElfFile elf_;
  std::string build_id_;
};

std::string in_hexadecimal(std::string_view bytes);

}  // namespace gtime::binary
