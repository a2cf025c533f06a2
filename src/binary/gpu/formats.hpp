#pragma once

// A reader for each format of GPU code, which adds its kernels to a GpuCode: NVIDIA's fat binaries,
// cubins and PTX, and AMD's offload bundles and code objects.

#include "binary/elf/elf_file.hpp"
#include "binary/gpu/gpu_code.hpp"

namespace gtime::binary {

// These find the code in a range of a file, and hand it to the reader of its format. A container is
// a fat binary or an offload bundle.
bool begins_with_container(const Region& region);
// For a region that holds only these, with zeros between, as the linker leaves them.
void read_containers(const Region& region, GpuCode& code);
// For a region of any data. It finds cubins and code objects too.
void search_for_code(const Region& region, GpuCode& code);

// False if it is neither a cubin nor a code object.
bool read_gpu_elf(const ElfFile& elf, GpuCode& code);

// A fat binary's magic number, its version and the size of its header.
inline constexpr std::string_view kFatbinMagic{"\x50\xed\x55\xba\x01\x00\x10\x00", 8};

// Reads the CUDA fat binary with which `region` begins, and returns its size.
uint64_t read_fatbin(const Region& region, GpuCode& code);

// For a cubin that stands alone. It cannot tell sm_100f from sm_100, as a fat binary's header does.
Architecture architecture_of_cubin(const ElfFile& cubin);

void read_cubin(const ElfFile& cubin, const Architecture& architecture, GpuCode& code);

// Adds the kernels that PTX text defines.
void read_ptx(std::string_view text, const Architecture& architecture, GpuCode& code);

inline constexpr std::string_view kBundleMagic = "__CLANG_OFFLOAD_BUNDLE__";
inline constexpr std::string_view kCompressedBundleMagic = "CCOB";

// Each reads the bundle of HIP code with which `region` begins, and returns its size.
uint64_t read_bundle(const Region& region, GpuCode& code);
uint64_t read_compressed_bundle(const Region& region, GpuCode& code);

// "amdgcn-amd-amdhsa--gfx90a:xnack-" → "gfx90a:xnack-"
Architecture architecture_of_target(std::string_view target);

// For a code object that stands alone.
Architecture architecture_of_code_object(const ElfFile& object);

// Reads AMD's machine code. Objects before version 4 do not name their target, and get `assumed`.
void read_code_object(const ElfFile& object, const Architecture& assumed, GpuCode& code);

}  // namespace gtime::binary
