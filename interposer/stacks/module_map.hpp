#pragma once

#include <cstdint>
#include <forward_list>
#include <span>
#include <vector>

#include "objects/loaded_object.hpp"
#include "stacks/raw_stack.hpp"

namespace gtime {

// Turns one thread's return addresses into offsets within the program and its libraries. Valid
// until a library is unloaded.
class ModuleMap {
 public:
  // The addresses must be on the calling thread's stack, which keeps their modules loaded. Those
  // in the library that holds this code are left out. The frames point into the map.
  std::vector<RawStack::Frame> locate(std::span<const uintptr_t> return_addresses);

 private:
  struct Entry {
    AddressRange extent;
    LinkedObject object;
    Module module;
    bool is_shim;
  };

  const Entry* find(uintptr_t address);

  std::forward_list<Entry> entries_;
};

}  // namespace gtime
