#pragma once

#include <cstddef>
#include <cstdint>

namespace gtime::sim::hsa {

// A variable or a kernel's descriptor in a loaded code object.
struct Symbol {
  void* contents = nullptr;
  size_t size = 0;
  const char* kernel_name = nullptr;  // null for a variable; outlives the executable, for the log
  bool takes_duration = false;        // the first parameter is 8 bytes, passed by value
  unsigned char descriptor[64] = {};  // a kernel's contents
};

// A dispatch packet names its kernel by the address of the descriptor.
inline const Symbol& kernel_at(uint64_t descriptor_address) {
  return *reinterpret_cast<const Symbol*>(descriptor_address - offsetof(Symbol, descriptor));
}

}  // namespace gtime::sim::hsa
