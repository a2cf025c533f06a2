#include "binary/gpu/gpu_code.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "binary/elf/bytes.hpp"
#include "names/demangle.hpp"

namespace gtime::binary {
namespace {

constexpr size_t kLongestName = size_t{32} << 10;
constexpr size_t kLongestArchitecture = 64;
constexpr size_t kMaxArchitectures = 1024;
constexpr size_t kMaxMemoryBytes = size_t{256} << 20;
constexpr size_t kTreeNodeBytes = 48;

}  // namespace

bool Architecture::is_intermediate() const {
  return !name.starts_with("sm_") && !name.starts_with("gfx");
}

std::strong_ordering Architecture::operator<=>(const Architecture& other) const {
  const std::strong_ordering by_kind = is_intermediate() <=> other.is_intermediate();
  return by_kind != 0 ? by_kind : strverscmp(name.c_str(), other.name.c_str()) <=> 0;
}

// sm_80 reserves as much, but its cubins do not count it.
uint64_t Build::reserved_shared_bytes() const {
  constexpr uint64_t kReserved = 1024;
  const bool counts_it =
      architecture.name.starts_with("sm_") && architecture >= Architecture{"sm_90"};
  return counts_it && shared_bytes >= kReserved ? kReserved : 0;
}

bool Build::operator<(const Build& other) const {
  const auto figures = [](const Build& of) {
    return std::tie(of.architecture, of.registers, of.scalar_registers, of.shared_bytes,
                    of.stack_bytes);
  };
  return figures(*this) < figures(other);
}

void GpuCode::add_piece(const Architecture& architecture) {
  const std::string& name = architecture.name;
  if (name.empty() || name.size() > kLongestArchitecture ||
      !std::ranges::all_of(name, [](char c) { return c > ' ' && c <= '~'; })) {
    throw Damaged("the name of an architecture is not valid");
  }
  ++pieces_;
  architectures_.insert(architecture);
  check_limit(architectures_.size(), kMaxArchitectures, "architectures");
}

void GpuCode::add_kernel(std::string_view mangled, Build build) {
  if (mangled.empty()) throw Damaged("a kernel has no name");
  if (mangled.size() > kLongestName) return add_unread(Unread::long_name);
  auto found = kernels_.find(mangled);
  if (found == kernels_.end()) {
    found = kernels_.emplace(mangled, Kernel{demangle(mangled)}).first;
    found->second.name.shrink_to_fit();
    count_memory(kTreeNodeBytes + sizeof *found + mangled.size() + found->second.name.size());
  }
  build.origin = origin_;
  if (found->second.builds.insert(std::move(build)).second) {
    count_memory(kTreeNodeBytes + sizeof(Build));
  }
}

void GpuCode::count_memory(size_t bytes) {
  memory_bytes_ += bytes;
  if (memory_bytes_ > kMaxMemoryBytes) {
    throw BadFile("has a list of kernels that takes over 256 MiB, which is the limit");
  }
}

}  // namespace gtime::binary
