#pragma once

#include "binary/symbols/address_map.hpp"
#include "binary/symbols/host_file.hpp"
#include "binary/symbols/source_frame.hpp"

namespace gtime::binary {

// Finds the function at an address in one ELF symbol table. The names stay in the file, since those
// of a large library take hundreds of megabytes. Faults throw BadFile.
class FunctionSymbols {
 public:
  FunctionSymbols(HostFile& file, const ElfFile::Section& table);

  // The mangled name of the function that holds `address`, or nothing.
  std::string name_at(uint64_t address);

 private:
  Region names_;
  AddressMap<uint32_t> name_offsets_;
};

// Without the ending of a copy that the optimiser made, such as ".isra.0".
FunctionName function_name_of(std::string_view symbol);

}  // namespace gtime::binary
