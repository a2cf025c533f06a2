#pragma once

// The names of a framework's operators, from what a stack or a kernel has of them.

#include <string>
#include <string_view>

namespace gtime {

inline constexpr const char* kNoOperator = "[no operator]";

// "aten::add_" for add__Tensor: as torch.profiler names it, without the overload.
std::string aten_name(std::string_view overload);

// What an operator and its node in the backward pass have in common: "nativelayernorm" for both
// aten::native_layer_norm and NativeLayerNormBackward0.
std::string autograd_key(std::string_view name);

// "xla::loop_add_fusion" for the kernel loop_add_fusion_3. XLA names each after its instruction.
std::string xla_name(std::string_view kernel);

}  // namespace gtime
