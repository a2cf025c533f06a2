#pragma once

// Picks the user's frame from a native stack, past the driver, the runtime and nvcc's stubs.

#include <optional>

#include "analysis/sites/module_cache.hpp"

namespace gtime {

struct NativeSite {
  const Module* module;
  uint64_t return_address;
  const binary::SourceFrame* source;
};

// The frame that best says where a launch of `kernel`, which is mangled, came from. There is none
// only if no frame has a module.
std::optional<NativeSite> find_native_site(const std::vector<NativeFrame>& stack,
                                           const std::map<uint32_t, Module>& modules,
                                           std::string_view kernel, ModuleCache& cache);

}  // namespace gtime
