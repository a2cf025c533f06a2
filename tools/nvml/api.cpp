#include "nvml/api.hpp"

#include <dlfcn.h>

namespace gtime::nvml {

bool load(Api& api) {
  void* library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) return false;
#define GTIME_NVML_FIND(name, parameters) \
  api.name.function = reinterpret_cast<decltype(api.name.function)>(dlsym(library, #name));
  GTIME_NVML_CALLS(GTIME_NVML_FIND)
#undef GTIME_NVML_FIND
  return api.nvmlInit_v2() == Result::success;
}

}  // namespace gtime::nvml
