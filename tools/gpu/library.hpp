#pragma once

#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <string>

namespace gtime {

// A CUDA or HIP library, by its dlopen handle. It is never unloaded.
class GpuLibrary {
 public:
  // `package` is what the user is told to update if a function is missing.
  GpuLibrary(void* handle, const char* name, const char* package)
      : handle_(handle), name_(name), package_(package) {}

  void* handle() const { return handle_; }
  bool is_simulated() const { return dlsym(handle_, "gtime_simulated_gpu") != nullptr; }

  // The file behind any links, which has the release in its name.
  std::string file() const {
    link_map* map = nullptr;
    if (dlinfo(handle_, RTLD_DI_LINKMAP, &map) != 0) return name_;
    return std::filesystem::weakly_canonical(map->l_name);
  }

  void* find(const char* function) const {
    if (void* found = dlsym(handle_, function)) return found;
    throw std::runtime_error(file() + " has no " + function + "; update " + package_);
  }

 private:
  void* handle_;
  const char* name_;
  const char* package_;
};

}  // namespace gtime
