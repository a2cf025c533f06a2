#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <map>
#include <span>
#include <vector>

#include "os/descriptors.hpp"

namespace gtime {

struct BadMemory : std::exception {};

// Reads this process's memory in a way that cannot fault: the kernel copies it through a pipe.
// process_vm_readv would do too, but a seccomp filter may kill the process for that call.
class CopiedMemory {
 public:
  // Opens the pipe in the calling thread's descriptor table. Throws std::system_error.
  CopiedMemory();

  // Both throw BadMemory. A span is valid until the next is asked for.
  template <class T = uintptr_t>
  T read(uintptr_t address) {
    T value;
    copy(address, {reinterpret_cast<uint8_t*>(&value), sizeof value});
    return value;
  }
  std::span<const uint8_t> bytes(uintptr_t address, size_t size);
  // Until this, each address is copied only once.
  void forget() { pages_.clear(); }

 private:
  // It divides every page size, and every pipe takes it in one piece.
  static constexpr size_t kPageBytes = 4096;
  using Page = std::array<uint8_t, kPageBytes>;

  void copy(uintptr_t address, std::span<uint8_t> to);
  const Page& page_at(uintptr_t start);

  Descriptor read_end_;
  Descriptor write_end_;
  std::map<uintptr_t, Page> pages_;
  std::vector<uint8_t> bytes_;
};

}  // namespace gtime
