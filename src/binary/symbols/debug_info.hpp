#pragma once

#include <elfutils/libdw.h>

#include <map>

#include "binary/symbols/address_map.hpp"
#include "binary/symbols/host_file.hpp"
#include "binary/symbols/source_frame.hpp"

namespace gtime::binary {

// Finds the source lines of an address in a file's DWARF, through libdw. It uses nothing of
// libdwfl, which would ask debuginfod servers, and lets libdw open no file, since libdw would wait
// for ever on a pipe. Faults throw BadFile.
class DebugInfo {
 public:
  static bool is_in(const HostFile& file);

  explicit DebugInfo(HostFile& file);

  // The innermost first; none if the address is not covered. `symbol` is the mangled name of the
  // function that holds it, if that is known.
  std::vector<SourceFrame> frames_at(uint64_t address, std::string_view symbol);

 private:
  // Mapped, because libdw would otherwise read gigabytes to use a few pages of them.
  struct MappedDwarf {
    explicit MappedDwarf(HostFile& source);

    HostFile& file;
    std::unique_ptr<Elf, int (*)(Elf*)> elf;
    std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf;
  };

  void attach_common_file();
  void index_units();
  std::vector<Dwarf_Die> functions_at(Dwarf_Die& unit, uint64_t address);

  std::unique_ptr<HostFile> common_file_;
  std::unique_ptr<MappedDwarf> common_;
  MappedDwarf own_;
  // Both hold the offsets of entries. A unit's functions are indexed when it is first needed.
  AddressMap<Dwarf_Off> units_;
  std::map<Dwarf_Off, AddressMap<Dwarf_Off>> functions_of_unit_;
};

}  // namespace gtime::binary
