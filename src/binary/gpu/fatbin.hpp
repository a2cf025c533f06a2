#pragma once

#include "binary/elf/input.hpp"
#include "binary/gpu/gpu_code.hpp"

namespace gtime::binary {

// Its magic number, its version and the size of its header.
inline constexpr std::string_view kFatbinMagic{"\x50\xed\x55\xba\x01\x00\x10\x00", 8};

// Reads the CUDA fat binary with which `region` begins, and returns its size.
uint64_t read_fatbin(const Region& region, GpuCode& code);

}  // namespace gtime::binary
