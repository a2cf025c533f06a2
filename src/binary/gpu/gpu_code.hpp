#pragma once

// The kernels that a binary holds, with their architectures, registers and memory.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace gtime::binary {

// In the compilers' words: "sm_90a", "compute_90" for PTX, "gfx90a:xnack-".
struct Architecture {
  std::string name;

  // Code that is compiled when it is loaded, and so has no registers yet.
  bool is_intermediate() const;
  // Machine code first, and sm_90 before sm_100.
  std::strong_ordering operator<=>(const Architecture& other) const;
  bool operator==(const Architecture&) const = default;
};

// Where in a file code lies. cuobjdump looks in the first, and with -all in the second.
enum class Origin {
  code_section,
  link_leftover,  // the PTX of relocatable code, for GPUs that nothing was linked for
  data,           // found by its magic number, for the program to load as it runs
};

// Why code was not read.
enum class Unread { unknown_format, compiler_code, offloading, elsewhere, damaged, long_name };

// One compilation of a kernel. Shared memory is a block's, and the rest a thread's.
struct Build {
  Architecture architecture;
  std::optional<uint32_t> registers;
  std::optional<uint32_t> scalar_registers;  // AMD's, which a wavefront shares
  std::optional<uint64_t> shared_bytes;
  std::optional<uint64_t> stack_bytes;
  Origin origin = Origin::code_section;

  // The part of shared_bytes that is not the kernel's own.
  uint64_t reserved_shared_bytes() const;
  // Ignores the origin, so that a second copy is no other build.
  bool operator<(const Build& other) const;
};

struct Kernel {
  std::string name;
  std::set<Build> builds;
};

// The GPU code that was found in a file. Adding throws BadFile past a limit.
class GpuCode {
 public:
  using KernelsByMangledName = std::map<std::string, Kernel, std::less<>>;

  // Of what is added from now on.
  void set_origin(Origin origin) { origin_ = origin; }
  Origin origin() const { return origin_; }

  // Once for each cubin, PTX text or code object, before its kernels.
  void add_piece(const Architecture& architecture);
  void add_kernel(std::string_view mangled, Build build);
  void add_unread(Unread why) { ++unread_[why]; }

  uint64_t pieces() const { return pieces_; }
  const std::set<Architecture>& architectures() const { return architectures_; }
  const KernelsByMangledName& kernels() const { return kernels_; }
  const std::map<Unread, uint64_t>& unread() const { return unread_; }

 private:
  void count_memory(size_t bytes);

  Origin origin_ = Origin::code_section;
  uint64_t pieces_ = 0;
  std::set<Architecture> architectures_;
  KernelsByMangledName kernels_;
  std::map<Unread, uint64_t> unread_;
  size_t memory_bytes_ = 0;
};

}  // namespace gtime::binary
