#include <cstdio>
#include <vector>

#include "support.hpp"

namespace gtime::programs {
namespace {

// The sizes are powers of two, so their sums tell which calls counted.
SCENARIO(transfers) {
  constexpr size_t kBytes = 4096;
  std::vector<char> buffer(kBytes);
  void* host = buffer.data();
  void* pinned = nullptr;
  void* device = nullptr;
  void* other = nullptr;
  CHECK(hipHostMalloc(&pinned, kBytes, 0));
  CHECK(hipMalloc(&device, kBytes));
  CHECK(hipMalloc(&other, kBytes));
  hipStream_t stream = create_stream();

  CHECK(hipMemcpy(device, host, 1, hipMemcpyHostToDevice));
  CHECK(hipMemcpyAsync(device, host, 2, hipMemcpyDefault, stream));
  CHECK(hipMemcpyHtoD(device, host, 4));
  CHECK(hipMemcpyHtoDAsync(device, host, 8, stream));
  CHECK(hipMemcpyWithStream(device, host, 16, hipMemcpyHostToDevice, stream));

  CHECK(hipMemcpyDtoH(pinned, device, 1));
  CHECK(hipMemcpyDtoHAsync(pinned, device, 2, stream));

  CHECK(hipMemcpyDtoD(other, device, 1));
  CHECK(hipMemcpyDtoDAsync(other, device, 2, stream));
  CHECK(hipMemcpy2D(other, 64, device, 64, 2, 2, hipMemcpyDeviceToDevice));
  CHECK(hipMemcpy2DAsync(other, 64, device, 64, 4, 2, hipMemcpyDeviceToDevice, stream));

  CHECK(hipMemset(device, 0, 1));
  CHECK(hipMemsetAsync(device, 0, 2, stream));
  CHECK(hipMemsetD8(device, 0, 4));
  CHECK(hipMemsetD16Async(device, 0, 4, stream));
  CHECK(hipMemsetD32(device, 0, 4));
  CHECK(hipMemset2DAsync(device, 64, 0, 16, 2, stream));
  CHECK(hipMemset3D({device, 64, 64, 2}, 0, {16, 2, 2}));
  CHECK(hipDeviceSynchronize());

  // Before ROCm 6, the runtime takes a question about pageable memory for an error.
  CHECK(hipMemcpy(host, device, 1, hipMemcpyDeviceToHost));
  std::printf("%d\n", hipGetLastError());
}

}  // namespace
}  // namespace gtime::programs
