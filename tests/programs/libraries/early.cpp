// Its constructor looks something up, so the shim runs before the constructor of late.cpp.

#include <dlfcn.h>

namespace {

int is_ready = 0;

__attribute__((constructor)) void prepare() {
  is_ready = dlsym(dlopen("libc.so.6", RTLD_LAZY), "puts") != nullptr ? 1 : -1;
}

}  // namespace

extern "C" int early_is_ready() { return is_ready; }
