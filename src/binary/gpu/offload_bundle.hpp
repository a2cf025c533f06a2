#pragma once

#include "binary/elf/input.hpp"
#include "binary/gpu/gpu_code.hpp"

namespace gtime::binary {

inline constexpr std::string_view kBundleMagic = "__CLANG_OFFLOAD_BUNDLE__";
inline constexpr std::string_view kCompressedBundleMagic = "CCOB";

// Each reads the bundle of HIP code with which `region` begins, and returns its size.
uint64_t read_bundle(const Region& region, GpuCode& code);
uint64_t read_compressed_bundle(const Region& region, GpuCode& code);

}  // namespace gtime::binary
