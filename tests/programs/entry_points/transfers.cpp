// Copies and memsets by each form that the simulated driver has.

#include <cudaTypedefs.h>

#include <vector>

#include "support/gpu.hpp"
#include "support/scenario.hpp"

namespace gtime::programs {
namespace {

// linked | legacy | per_thread. The sizes are powers of two, so their sums tell which calls
// counted.
SCENARIO(transfers) {
  const auto find = [&]<class Function>(Function* linked, const char* name) {
    if (arguments.at(0) == "linked") return linked;
    void* found = nullptr;
    const cuuint64_t flags = arguments[0] == "legacy"
                                 ? CU_GET_PROC_ADDRESS_LEGACY_STREAM
                                 : CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    CHECK(cuGetProcAddress_v2(name, &found, 12000, flags, nullptr));
    return reinterpret_cast<Function*>(found);
  };
  use_primary_context();
  std::vector<char> buffer(4096);
  void* host = buffer.data();
  const auto unified = reinterpret_cast<CUdeviceptr>(host);
  CUdeviceptr device = 0;
  CHECK(cuMemAlloc_v2(&device, buffer.size()));

  CHECK(find(cuMemcpyHtoD_v2, "cuMemcpyHtoD")(device, host, 1));
  CHECK(find(cuMemcpyHtoDAsync_v2, "cuMemcpyHtoDAsync")(device, host, 2, nullptr));
  CHECK(find(cuMemcpy, "cuMemcpy")(device, unified, 4));
  const CUDA_MEMCPY2D rows{.srcMemoryType = CU_MEMORYTYPE_HOST,
                           .srcHost = host,
                           .srcPitch = 4,
                           .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                           .dstDevice = device,
                           .dstPitch = 4,
                           .WidthInBytes = 4,
                           .Height = 2};
  CHECK(find(cuMemcpy2DAsync_v2, "cuMemcpy2DAsync")(&rows, nullptr));

  CHECK(find(cuMemcpyDtoH_v2, "cuMemcpyDtoH")(host, device, 1));
  CHECK(find(cuMemcpyDtoHAsync_v2, "cuMemcpyDtoHAsync")(host, device, 2, nullptr));
  CHECK(find(cuMemcpyAsync, "cuMemcpyAsync")(unified, device, 4, nullptr));
  CHECK(find(cuMemcpyDtoDAsync_v2, "cuMemcpyDtoDAsync")(device, device + 1024, 1, nullptr));

  CHECK(find(cuMemsetD8_v2, "cuMemsetD8")(device, 0, 1));
  CHECK(find(cuMemsetD8Async, "cuMemsetD8Async")(device, 0, 2, nullptr));
  CHECK(find(cuMemsetD32_v2, "cuMemsetD32")(device, 0, 1));
  CHECK(find(cuMemsetD32Async, "cuMemsetD32Async")(device, 0, 2, nullptr));
  CHECK(cuCtxSynchronize());
}

}  // namespace
}  // namespace gtime::programs
