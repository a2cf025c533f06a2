#pragma once

#include "binary/elf/elf_file.hpp"
#include "binary/gpu/gpu_code.hpp"

namespace gtime::binary {

// "amdgcn-amd-amdhsa--gfx90a:xnack-" → "gfx90a:xnack-"
Architecture architecture_of_target(std::string_view target);

// For an object that stands alone.
Architecture architecture_of_code_object(const ElfFile& object);

// Reads AMD's machine code. Objects before version 4 do not name their target, and get `assumed`.
void read_code_object(const ElfFile& object, const Architecture& assumed, GpuCode& code);

}  // namespace gtime::binary
