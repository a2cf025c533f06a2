// A program that links no GPU library, and opens, calls and closes plugins as it is told.

#include <dlfcn.h>

#include <cstdio>

#include "support/scenario.hpp"

namespace gtime::programs {
namespace {

template <class Function>
Function* find(void* library, const char* name) {
  void* found = dlsym(library, name);
  if (found == nullptr) fail(dlerror());
  return reinterpret_cast<Function*>(found);
}

// Its handle, with no reference of its own. Null unless something else keeps it open.
void* already_open(const char* name) {
  void* library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
  if (library != nullptr) dlclose(library);
  return library;
}

int kernels_run_by(const char* runtime) {
  void* library = already_open(runtime);
  return library != nullptr ? find<int()>(library, "gtime_sim_kernels_run")() : 0;
}

// Steps of three words each:
//   open PLUGIN FLAGS    FLAGS may have "now" and "global" in it
//   launch PLUGIN NAME   prints how many kernels that gave each copy of the runtime
//   call PLUGIN FUNCTION
//   close PLUGIN -
SCENARIO(steps) {
  for (size_t i = 0; i < arguments.size(); i += 3) {
    const std::string& verb = arguments[i];
    const char* plugin = arguments.at(i + 1).c_str();
    const std::string& detail = arguments.at(i + 2);
    const auto has = [&](const char* flag) { return detail.find(flag) != std::string::npos; };
    if (verb == "open") {
      const int flags = (has("now") ? RTLD_NOW : RTLD_LAZY) | (has("global") ? RTLD_GLOBAL : 0);
      if (dlopen(plugin, flags) == nullptr) fail(dlerror());
    } else if (verb == "launch") {
      const int system = kernels_run_by("libamdhip64.so.7");
      const int bundled = kernels_run_by("libamdhip64.so");
      find<void(const char*)>(already_open(plugin), "launch_batch")(detail.c_str());
      std::printf("%s: system %d, bundled %d\n", detail.c_str(),
                  kernels_run_by("libamdhip64.so.7") - system,
                  kernels_run_by("libamdhip64.so") - bundled);
    } else if (verb == "call") {
      find<void()>(already_open(plugin), detail.c_str())();
    } else if (verb != "close" || dlclose(already_open(plugin)) != 0) {
      fail("cannot " + verb);
    }
  }
}

}  // namespace
}  // namespace gtime::programs
