#pragma once

#include "binary/elf/elf_file.hpp"
#include "binary/gpu/gpu_code.hpp"

namespace gtime::binary {

// For a cubin that stands alone. It cannot tell sm_100f from sm_100, as a fat binary's header does.
Architecture architecture_of_cubin(const ElfFile& cubin);

void read_cubin(const ElfFile& cubin, const Architecture& architecture, GpuCode& code);

}  // namespace gtime::binary
