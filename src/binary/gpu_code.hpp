#pragma once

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

// One compilation of a kernel. Shared memory is a block's, and the rest a thread's.
struct Build {
  Architecture architecture;
  std::optional<uint32_t> registers;
  std::optional<uint32_t> scalar_registers;  // AMD's, which a wavefront shares
  std::optional<uint64_t> shared_bytes;
  std::optional<uint64_t> stack_bytes;

  auto operator<=>(const Build&) const = default;
};

struct Kernel {
  std::string name;
  std::set<Build> builds;
};

// The GPU code that was found in a file. Adding throws BadFile past a limit.
class GpuCode {
 public:
  using KernelsByMangledName = std::map<std::string, Kernel, std::less<>>;

  void add_architecture(const Architecture& architecture);
  void add_kernel(std::string_view mangled, Build build);
  // `what` follows a count: "encrypted or in an unknown format".
  void add_unread(std::string_view what) { ++unread_[what]; }

  const std::set<Architecture>& architectures() const { return architectures_; }
  const KernelsByMangledName& kernels() const { return kernels_; }
  const std::map<std::string_view, uint64_t>& unread() const { return unread_; }

 private:
  void count_memory(size_t bytes);

  std::set<Architecture> architectures_;
  KernelsByMangledName kernels_;
  std::map<std::string_view, uint64_t> unread_;
  size_t memory_bytes_ = 0;
};

// Why code was not read.
inline constexpr std::string_view kUnknownFormat = "encrypted or in an unknown format";
inline constexpr std::string_view kCompilerCode = "in a compiler's intermediate form";
inline constexpr std::string_view kStoredElsewhere = "stored in another file";
inline constexpr std::string_view kUnlinkedOffload = "in Clang's form for linking, or OpenMP's";
inline constexpr std::string_view kDamagedOrNoCode = "damaged, or other data that looks like it";
inline constexpr std::string_view kNameTooLong = "with a name of over 32 KiB";

}  // namespace gtime::binary
