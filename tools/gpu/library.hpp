#pragma once

// Asks a CUDA or HIP library, by its dlopen handle, for its file and whether it is the simulator.

#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <string>

namespace gtime {

// The file behind any links, which has the release in its name.
inline std::string library_file(void* library, const char* name_if_unknown) {
  link_map* map = nullptr;
  if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0) return name_if_unknown;
  return std::filesystem::weakly_canonical(map->l_name);
}

inline bool is_simulated_library(void* library) {
  return dlsym(library, "gtime_simulated_gpu") != nullptr;
}

}  // namespace gtime
