#pragma once

// Tells which GPU runtimes a program or library uses, and how it is linked to each.

#include "binary/elf/elf_file.hpp"

namespace gtime::binary {

enum class Runtime { cuda_runtime, cuda_driver, hip };

enum class Linking {
  built_in,
  shared,
  at_run_time,  // as far as a file can tell: it holds the library's name
  itself,
  imported,  // it calls the runtime, and leaves it to another file to name the library
};

struct RuntimeUse {
  Runtime runtime;
  Linking linking;
  std::string library;  // empty if it is built in or its full name is not known
};

// `loaded` are the parts of the file that a process holds, which debugging information is not.
std::vector<RuntimeUse> find_runtimes(const ElfFile::Dynamic& dynamic,
                                      std::span<const ElfFile::Symbol> dynamic_symbols,
                                      std::span<const Region> loaded);

}  // namespace gtime::binary
