#include "cuda/transfer_hooks.hpp"

namespace gtime::cuda {
namespace {

// Even without a stream, a memset and a copy on the device return before they are done.
bool stays_on_device(const Transfer& transfer) {
  const auto is_on_device = [](Memory memory) {
    return memory == Memory::none || memory == Memory::array || memory == Memory::device;
  };
  return is_on_device(transfer.source.memory) && is_on_device(transfer.destination.memory);
}

}  // namespace

Location locate(const Driver& driver, CUmemorytype type, const void* host, CUdeviceptr address) {
  if (type == CU_MEMORYTYPE_ARRAY) return {Memory::array};
  return type == CU_MEMORYTYPE_HOST ? driver.locate(host) : driver.locate(address);
}

CUresult time_transfer(Driver& driver, CUstream stream, bool is_asynchronous,
                       FunctionRef<Transfer> describe, FunctionRef<CUresult> call) {
  std::optional<Launch> launch;
  const auto describe_once = [&] {
    if (launch) return *launch;
    Transfer transfer = describe();
    if (!is_asynchronous && !stays_on_device(transfer)) transfer.is_synchronous = true;
    return launch.emplace(gtime::launch_of(transfer, stream, is_default(stream)));
  };
  return gtime::time_launch(driver, CUDA_SUCCESS, describe_once, call);
}

}  // namespace gtime::cuda
