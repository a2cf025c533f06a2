// What to change for each kind of finding.

#include "report/findings.hpp"

namespace gtime {
namespace {

// A framework without words of its own gets those for any program.
struct Advice {
  const char* any;
  const char* pytorch = nullptr;
  const char* jax = nullptr;
  const char* cupy = nullptr;
  const char* cuda = nullptr;
  const char* hip = nullptr;
  // Where a framework's words hold only for NVIDIA's cards.
  const char* pytorch_on_amd = pytorch;
  const char* cupy_on_amd = cupy;
};

// clang-format off
Advice advice_for(const Idle& found) {
  if (found.loads_data) {
    return {.any = "Load batches ahead in more workers, or make each sample cheaper to load.",
            .pytorch = "Raise the DataLoader's num_workers and set pin_memory=True, or make each sample cheaper."};
  }
  return {.any = "Do that work while the GPU runs, on another thread or before you wait, or do less of it.",
          .pytorch = "Move that work into a DataLoader's workers or another thread, or onto the GPU.",
          .jax = "Prefetch in another thread, and read results a step late so that dispatch runs ahead."};
}

Advice advice_for(const HostWait& found) {
  return {.any = "Keep results on the GPU, and wait once, where you need them.",
          .pytorch = found.is_copy ? "Keep values in tensors, and call .item(), .cpu() or .tolist() once, after the loop."
                                   : "Drop the synchronize, .item() or `if tensor`; upload with non_blocking=True.",
          .jax = "Keep values on the device, and call float(), np.asarray() or block_until_ready() once.",
          .cupy = "Keep values in arrays, and call .get(), float() or synchronize() once, after the loop.",
          .cuda = found.is_copy ? "Keep results on the device and copy them once, or use cudaMemcpyAsync to pinned memory."
                                : "Drop the synchronize: a stream keeps its order, and cudaStreamWaitEvent joins two.",
          .hip = found.is_copy ? "Keep results on the device and copy them once, or use hipMemcpyAsync to pinned memory."
                               : "Drop the synchronize: a stream keeps its order, and hipStreamWaitEvent joins two."};
}

Advice advice_for(const HostBound& found) {
  if (found.has_graphs) {
    return {.any = "Put more work in each graph, or use larger batches.",
            .jax = "Put more work under one jax.jit, with lax.scan for a loop, or use larger batches."};
  }
  if (found.site_waits) {
    return {.any = "Fuse the kernels, or use larger batches. A graph would need this line's waits for the GPU to go first.",
            .pytorch = "It also waits for the GPU. Use larger batches, or fix its sizes (masks, a static cache) and use torch.compile.",
            .jax = "Put the step under one jax.jit, with lax.scan for a loop, and read its results once."};
  }
  return {.any = "Fuse the kernels, use larger batches, or replay the step as a graph.",
          .pytorch = "Use torch.compile(mode=\"reduce-overhead\") or torch.cuda.graph, or larger batches.",
          .jax = "Put the step under one jax.jit, with lax.scan for a loop, or use larger batches.",
          .cupy = "Fuse with cupy.fuse, work on larger arrays, or capture a graph with stream.begin_capture().",
          .cuda = "Fuse the kernels, or capture the step with cudaStreamBeginCapture and replay it.",
          .hip = "Fuse the kernels, or capture the step with hipStreamBeginCapture and replay it."};
}

Advice advice_for(const Allocation& found) {
  if (found.is_pinned) {
    return {.any = "Allocate the pinned buffer once, before the loop, and reuse it.",
            .cuda = "Call cudaMallocHost or cudaHostRegister once, before the loop, and reuse the buffer.",
            .hip = "Call hipHostMalloc or hipHostRegister once, before the loop, and reuse the buffer."};
  }
  return {.any = "Allocate once, before the loop, and reuse the memory.",
          .pytorch = "Drop torch.cuda.empty_cache(). If memory is short, try PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.",
          .jax = "Unset XLA_PYTHON_CLIENT_ALLOCATOR=platform, so that XLA reuses its memory.",
          .cupy = "Drop free_all_blocks(), and keep CuPy's memory pool on.",
          .cuda = "Call cudaMalloc once, before the loop, or use cudaMallocAsync with a release threshold.",
          .hip = "Call hipMalloc once, before the loop, or use hipMallocAsync with a release threshold.",
          .pytorch_on_amd = "Drop torch.cuda.empty_cache(), and keep PyTorch's caching allocator on."};
}

Advice advice_for(const PageableCopies& found) {
  return {.any = "Copy through pinned memory, on a stream of its own, or keep the data on the GPU.",
          .pytorch = found.is_to_host ? "Copy into a tensor made once with pin_memory=True, with non_blocking=True."
                                      : "Set pin_memory=True in the DataLoader, or pin the tensor once; copy with non_blocking=True.",
          .jax = "Keep the data on the device, or jax.device_put the next batch ahead of time.",
          .cupy = "Copy through an array from cupyx.empty_pinned, or keep the data on the GPU.",
          .cuda = "Allocate the host buffer with cudaMallocHost, and copy with cudaMemcpyAsync.",
          .hip = "Allocate the host buffer with hipHostMalloc, and copy with hipMemcpyAsync."};
}

Advice advice_for(const NoTensorCores& /*found*/) {
  return {.any = "Allow TF32, or compute in bf16, if your results can spare the precision.",
          .pytorch = "Call torch.set_float32_matmul_precision(\"high\"), or use torch.autocast with bfloat16.",
          .jax = "Drop precision=\"highest\" or jax_default_matmul_precision, or use bfloat16.",
          .cupy = "Set CUPY_TF32=1, or compute in float16, if your results can spare the precision.",
          .cuda = "Call cublasSetMathMode with CUBLAS_TF32_TENSOR_OP_MATH, or cublasGemmEx with bf16.",
          .hip = "Call rocblas_set_math_mode with rocblas_xf32_xdl_math_op, or rocblas_gemm_ex with bf16.",
          .pytorch_on_amd = "Use bfloat16, or torch.set_float32_matmul_precision(\"high\"); before 2.10 that needs HIPBLASLT_ALLOW_TF32=1.",
          .cupy_on_amd = "Compute in float16, if your results can spare the precision."};
}

Advice advice_for(const Misaligned& /*found*/) {
  return {.any = "Pad the layer's sizes, such as the vocabulary, to a multiple of 8, or better 64.",
          .cuda = "Pad the matrices' sizes and leading dimensions to a multiple of 8, or better 64."};
}

Advice advice_for(const SlowSteps& found) {
  if (found.cause == SlowSteps::Cause::unknown)
    return {"Look at one of them in gtime export --format perfetto."};
  if (found.cause == SlowSteps::Cause::kernels) return {"Do that work less often, or on less data."};
  return {.any = "Do that work less often, or in the background.",
          .pytorch = "Do that less often, or in the background, as torch.distributed.checkpoint.async_save does.",
          .jax = "Do that less often, or in the background. If it recompiles, pad inputs to a few shapes."};
}

Advice advice_for(const Throttled& found) {
  if (found.metrics.throttling->thermal > 0) return {"Check the card's cooling, or move the job to another."};
  return {"Check its power limit and supply with nvidia-smi -q -d POWER,PERFORMANCE."};
}

Advice advice_for(const SharedGpu& /*found*/) {
  return {"Find them with nvidia-smi, or choose a free card with CUDA_VISIBLE_DEVICES."};
}

Advice advice_for(const FirstLaunches& /*found*/) {
  return {"Time a longer run, or keep the process alive between jobs."};
}

Advice advice_for(const SmallGrid& /*found*/) {
  return {.any = "Use larger batches, or run independent work on several streams.",
          .jax = "Use larger batches, or batch independent work with jax.vmap.",
          .cuda = "Launch more blocks, or run independent kernels on several streams.",
          .hip = "Launch more blocks, or run independent kernels on several streams."};
}
// clang-format on

const char* words_of(const Finding& finding, const Advice& advice) {
  switch (finding.framework) {
    case Framework::pytorch:
      return finding.is_on_amd ? advice.pytorch_on_amd : advice.pytorch;
    case Framework::jax:
      return advice.jax;
    case Framework::cupy:
      return finding.is_on_amd ? advice.cupy_on_amd : advice.cupy;
    case Framework::cuda:
      return advice.cuda;
    case Framework::hip:
      return advice.hip;
    default:
      return nullptr;
  }
}

}  // namespace

std::string advice_text(const Finding& finding) {
  const Advice advice =
      std::visit([](const auto& found) { return advice_for(found); }, finding.evidence);
  const char* own = words_of(finding, advice);
  return own != nullptr ? own : advice.any;
}

}  // namespace gtime
