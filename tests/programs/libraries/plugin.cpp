// Links the driver and calls it directly, in a program that does neither.

#include <dlfcn.h>

#include <cstdio>

#include "support/gpu.hpp"

extern "C" void run_plugin() {
  gtime::programs::use_primary_context();
  gtime::programs::run_batch("in_plugin");
  // From here, the default scope includes this library's own dependencies.
  for (const char* name : {"cuInit", "cuLaunchKernel"}) {
    std::printf("%s %s\n", name, dlsym(RTLD_DEFAULT, name) != nullptr ? "found" : "null");
  }
}

// For pthread_create.
extern "C" void* run_thread(void* /*unused*/) {
  gtime::programs::use_primary_context();
  gtime::programs::run_batch("on_thread");
  return nullptr;
}
