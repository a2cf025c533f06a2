// A second interposer, like those that share out a GPU: it hooks dlsym and the resolver to wrap
// cuLaunchKernel, and prints at exit how many launches it saw.

#include <cuda.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstring>
#include <initializer_list>

namespace {

using Dlsym = void*(void*, const char*);

decltype(&cuLaunchKernel) next_launch = nullptr;
decltype(&cuGetProcAddress_v2) next_resolver = nullptr;
int launches = 0;

// libc's own dlsym is asked for the next one, which may be another hook.
Dlsym* next_dlsym() {
  static Dlsym* next = nullptr;
  for (const char* version : {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"}) {
    if (next != nullptr) break;
    if (auto* in_libc = reinterpret_cast<Dlsym*>(dlvsym(RTLD_NEXT, "dlsym", version))) {
      next = reinterpret_cast<Dlsym*>(in_libc(RTLD_NEXT, "dlsym"));
    }
  }
  return next;
}

template <class Function>
void* wrap(void* found, Function*& next, Function* wrapper) {
  if (found == nullptr) return nullptr;
  if (next == nullptr) next = reinterpret_cast<Function*>(found);
  return reinterpret_cast<void*>(wrapper);
}

template <class... Arguments>
CUresult count_launch(Arguments... arguments) {
  ++launches;
  return next_launch(arguments...);
}

void* wrap_launch(void* found) {
  const decltype(next_launch) wrapper = count_launch;
  return wrap(found, next_launch, wrapper);
}

CUresult resolve(const char* name, void** found, int version, cuuint64_t flags,
                 CUdriverProcAddressQueryResult* status) {
  const CUresult result = next_resolver(name, found, version, flags, status);
  if (result != CUDA_SUCCESS || flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) {
    return result;
  }
  if (std::strcmp(name, "cuLaunchKernel") == 0) *found = wrap_launch(*found);
  if (std::strcmp(name, "cuGetProcAddress") == 0) *found = wrap(*found, next_resolver, resolve);
  return result;
}

[[gnu::destructor]] void show_launches() {
  if (launches > 0) std::printf("the other tool saw %d launches\n", launches);
}

}  // namespace

extern "C" void* dlsym(void* handle, const char* name) noexcept {
  void* found = next_dlsym()(handle, name);
  if (std::strcmp(name, "cuLaunchKernel") == 0) return wrap_launch(found);
  if (std::strcmp(name, "cuGetProcAddress_v2") == 0) return wrap(found, next_resolver, resolve);
  return found;
}
