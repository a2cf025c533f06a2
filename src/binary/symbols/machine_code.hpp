#pragma once

#include "binary/symbols/host_file.hpp"

namespace gtime::binary {

// What a function's machine code shows of it, which tells nvcc's launch stubs from the user's code
// even in a stripped file.
struct CodeTraits {
  uint64_t start = 0;  // 0 if nothing is known
  // The identifiers that it has as string literals.
  std::vector<std::string> quoted_names;
  // The code whose address it takes. Where that only jumps, this is the jump's target.
  std::vector<uint64_t> functions_taken;
};

// Of the function that holds `address`, if it is x86-64 code of modest size. Faults throw BadFile.
CodeTraits read_code_traits(HostFile& file, uint64_t address);

}  // namespace gtime::binary
