// Loads and launches gtime's own kernels.

#include "cuda/driver.hpp"
#include "cuda/stamp_ptx.hpp"
#include "startup/attachment.hpp"

namespace gtime::cuda {

std::optional<StampModule> Driver::load_stamp_kernels(ContextHandle context, size_t slot_count) {
  const CurrentContext current(*this, context);
  CUmodule code = nullptr;
  if (!current || api_.cuLaunchKernelEx == nullptr ||
      api_.cuModuleLoadData(&code, kStampPtx) != CUDA_SUCCESS) {
    return std::nullopt;
  }
  StampModule module;
  for (size_t i = 0; i < kStampKernelNames.size(); ++i) {
    CUfunction function = nullptr;
    if (api_.cuModuleGetFunction(&function, code, kStampKernelNames[i]) != CUDA_SUCCESS)
      return std::nullopt;
    load_kernel(module.kernels[i] = function, context);
  }
  if (api_.cuCtxGetStreamPriorityRange != nullptr)
    api_.cuCtxGetStreamPriorityRange(nullptr, &module.highest_priority);
  // With unified addressing, which every 64-bit process has, the GPU uses the host's address.
  void* memory = nullptr;
  if (api_.cuMemHostAlloc(&memory, slot_count * sizeof(StampSlot), CU_MEMHOSTALLOC_DEVICEMAP) !=
      CUDA_SUCCESS)
    return std::nullopt;
  module.slots = static_cast<StampSlot*>(memory);
  if (current_settings().graphs != GraphMode::whole)
    module.placeholder = graphs().make_placeholder(module, context);
  return module;
}

bool Driver::launch_stamp_kernel(const StampModule& module, StampKernel kernel, StampSlot* slot,
                                 StreamHandle stream) {
  CUlaunchAttribute programmatic{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
  programmatic.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{1,
                              1,
                              1,
                              1,
                              1,
                              1,
                              0,
                              static_cast<CUstream>(stream),
                              &programmatic,
                              kernel == StampKernel::stamp ? 1U : 0U};
  std::array<void*, 1> parameters{&slot};
  return api_.cuLaunchKernelEx(
             &config, static_cast<CUfunction>(module.kernels[static_cast<size_t>(kernel)]),
             slot != nullptr ? parameters.data() : nullptr, nullptr) == CUDA_SUCCESS;
}

}  // namespace gtime::cuda
