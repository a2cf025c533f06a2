// As cuDNN's front library: it opens a sibling by its run path, and calls a function of the same
// name there.

#include <dlfcn.h>

extern "C" int cudnnCreate() {  // NOLINT(readability-identifier-naming)
  void* back = dlopen("libback.so", RTLD_NOW);
  if (back == nullptr) return -1;
  return 1 + reinterpret_cast<int (*)()>(dlsym(back, "cudnnCreate"))();
}
