// A preloaded library that forwards through RTLD_NEXT: one call that gtime hooks and one that it
// does not. If dlsym took the shim for the caller, each would find itself and never return.

#include <cuda.h>
#include <dlfcn.h>

#include <cstdio>

namespace {

int launches = 0;

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** parameters, void** extra) {
  ++launches;
  auto* next = reinterpret_cast<decltype(&cuLaunchKernel)>(dlsym(RTLD_NEXT, "cuLaunchKernel"));
  return next(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream,
              parameters, extra);
}

CUresult cuCtxSynchronize() {
  std::printf("forwarded %d launches\n", launches);
  return reinterpret_cast<decltype(&cuCtxSynchronize)>(dlsym(RTLD_NEXT, "cuCtxSynchronize"))();
}
