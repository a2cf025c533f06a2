#pragma once

#include "binary/gpu/gpu_code.hpp"

namespace gtime::binary {

// Adds the kernels that PTX text defines.
void read_ptx(std::string_view text, const Architecture& architecture, GpuCode& code);

}  // namespace gtime::binary
