#include "names/kernel_kinds.hpp"

#include "names/spellings.hpp"
#include "names/text.hpp"

namespace gtime {
namespace {

// Tensile, which writes rocBLAS's and hipBLASLt's kernels, names the indices of the three matrices,
// and then the type: Cijk_Ailk_Bljk_SB_... With TF32 that is S_MX_B.
bool is_tensile_in_fp32(std::string_view name) {
  constexpr size_t kIndices = std::string_view("Cijk_Ailk_Bljk_").size();
  const size_t at = name.find("Cijk_A");
  return at != name.npos && at + kIndices < name.size() &&
         starts_with_any(name.substr(at + kIndices), {"SB_", "S_B_"});
}

// Its implicit products and Winograd convolutions.
bool is_miopen_in_fp32(std::string_view name) {
  return starts_with_any(name, {"igemm_", "miopenSp3AsmConv"}) && holds_any(name, {"_fp32_"});
}

}  // namespace

// Of NCCL and RCCL, MSCCL, NVSHMEM, DeepEP and vLLM, and what others call theirs. Most of NVSHMEM's
// lack its name, such as barrier_on_stream_kernel_threadgroup and rdxn_on_stream_kernel.
bool is_collective(std::string_view name) {
  return holds_any(lowercase(name),
                   {"nccl", "rccl", "msccl", "nvshmem", "_on_stream_kernel", "deep_ep",
                    "cross_device_reduce", "allreduce", "all_reduce", "allgather", "all_gather",
                    "reducescatter", "reduce_scatter", "alltoall", "all_to_all"});
}

// multi_tensor_apply also copies and takes norms, as for logging.
bool is_optimizer(std::string_view name) {
  return holds_any(name, {"multi_tensor_apply"}) &&
         holds_any(name, {"BinaryOpListAlpha", "PointwiseOp", "Adam", "Sgd", "SGD", "LAMB"});
}

bool is_of_training(std::string_view name) {
  return is_optimizer(name) ||
         holds_any(name, {"backward", "Backward", "_bwd", "wgrad", "_wrw", "BatchNormBwd"});
}

bool is_plain_fp32_product(std::string_view name) {
  return holds_any(name, {"simt_sgemm", "ampere_sgemm", "volta_sgemm", "turing_sgemm",
                          "ampere_scudnn", "volta_scudnn", "sgemm_largek"}) ||
         (holds_any(name, {"_f32f32_f32f32_f32_"}) && holds_any(name, {"_ffma"})) ||
         is_tensile_in_fp32(name) || is_miopen_in_fp32(name);
}

bool is_misaligned_product(std::string_view name) {
  const size_t at = name.rfind("_align");
  if (at == name.npos || !holds_any(name, {"tensorop", "xmma"}) ||
      holds_any(name, {"_ffma", "884gemm_f64", "_d884", "_f64"}))
    return false;
  // The number counts elements, and a mangled name goes on after it.
  std::string_view count = name.substr(at + 6);
  count = count.substr(0, count.find_first_not_of("0123456789"));
  const bool is_16_bit = holds_any(name, {"f16", "_h884", "_h1688", "_h16816"});
  return count == "1" || count == "2" || (count == "4" && is_16_bit);
}

}  // namespace gtime
