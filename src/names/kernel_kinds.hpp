#pragma once

// What a kernel does, as far as its mangled name tells.

#include <string_view>

namespace gtime {

// Such a kernel's time is mostly a wait for other ranks.
bool is_collective(std::string_view name);
// An update of a model's weights, in PyTorch or Apex.
bool is_optimizer(std::string_view name);
// Or of a backward pass.
bool is_of_training(std::string_view name);
// A matrix product or a convolution in fp32 without TF32: of cuBLAS, cuDNN, CUTLASS, rocBLAS,
// hipBLASLt or MIOpen.
bool is_plain_fp32_product(std::string_view name);
// One that a library picks where the sizes rule out loads of 16 bytes.
bool is_misaligned_product(std::string_view name);

}  // namespace gtime
