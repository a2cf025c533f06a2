// A program that does not link the driver, and so reaches it only through the dynamic loader.

#include <dlfcn.h>

#include <cstdio>
#include <cstring>

#include "support/scenario.hpp"

namespace gtime::programs {
namespace {

void* open_library(const char* path, int flags) {
  void* library = dlopen(path, RTLD_LAZY | flags);
  if (library == nullptr) fail(dlerror());
  return library;
}

void probe(const char* scope, void* handle) {
  for (const char* name : {"cuLaunchKernel", "cuGetProcAddress_v2", "cuInit", "puts", "cuAbsent"}) {
    dlerror();
    const bool found = dlsym(handle, name) != nullptr;
    const char* error = dlerror();
    std::printf("%s %s: %s, %s\n", scope, name, found ? "found" : "null",
                error == nullptr                      ? "no error"
                : std::strstr(error, name) != nullptr ? "its error"
                                                      : error);
  }
}

// DRIVER: none, or how to open it, local or global.
SCENARIO(probes) {
  if (arguments.at(0) != "none") {
    const int scope = arguments[0] == "global" ? RTLD_GLOBAL : RTLD_LOCAL;
    probe("driver", open_library("libcuda.so.1", scope));
  }
  probe("default", RTLD_DEFAULT);
  probe("next", RTLD_NEXT);
  probe("program", open_library(nullptr, 0));
  probe("libc", open_library("libc.so.6", 0));
}

// PATH BINDING, which is local or deep.
SCENARIO(plugin) {
  const int flags = arguments.at(1) == "deep" ? RTLD_DEEPBIND : RTLD_LOCAL;
  void* entry = dlsym(open_library(arguments[0].c_str(), flags), "run_plugin");
  if (entry == nullptr) fail(dlerror());
  reinterpret_cast<void (*)()>(entry)();
}

}  // namespace
}  // namespace gtime::programs
