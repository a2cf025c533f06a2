#pragma once

// Finds CUDA and HIP code in a range of a file, and hands it to the reader of its format.

#include "binary/elf/elf_file.hpp"
#include "binary/gpu/gpu_code.hpp"

namespace gtime::binary {

// A fat binary or an offload bundle.
bool begins_with_container(const Region& region);
// For a region that holds only these, with zeros between, as the linker leaves them.
void read_containers(const Region& region, GpuCode& code);
// For a region of any data. It finds cubins and code objects too.
void search_for_code(const Region& region, GpuCode& code);

// False if it is neither a cubin nor a code object.
bool read_gpu_elf(const ElfFile& elf, GpuCode& code);

}  // namespace gtime::binary
