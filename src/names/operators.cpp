#include "names/operators.hpp"

#include <algorithm>
#include <array>

#include "names/spellings.hpp"
#include "names/text.hpp"

namespace gtime {
namespace {

// A symbol joins an operator and its overload with an underscore, which their own names have too.
// Most overloads begin with a capital. These are the others, of operators that launch kernels.
std::string_view without_overload(std::string_view name) {
  // clang-format off
  static constexpr auto kOverloads = std::to_array<std::string_view>({
      "out", "grad_input", "output_mask", "output", "input", "self", "other", "src", "value",
      "int", "float", "scalar", "tensor", "tensors", "dtype", "dim", "dims", "dimname", "names",
      "vec", "generator", "correction", "stable", "start", "step", "low", "from", "to", "two",
      "tensor_lr", "dim_max", "dim_min", "unary", "decimals", "msg", "intlist",
      "padding_idx", "no_stats", "value_reduce", "x_scalar", "n_scalar", "values", "out_mode",
      "all", "m", "memory_format", "tensor_qparams", "source", "result", "eigenvalues",
      "sparse_dim"});
  // clang-format on
  size_t longest = 0;
  for (const std::string_view overload : kOverloads) {
    if (name.size() > overload.size() + 2 && name.ends_with(overload) &&
        name[name.size() - overload.size() - 1] == '_')
      longest = std::max(longest, overload.size() + 1);
  }
  return name.substr(0, name.size() - longest);
}

// Operators that end as an overload does.
bool is_whole_name(std::string_view name) {
  return name.ends_with("_backward_input") || name.ends_with("_per_tensor") ||
         name.ends_with("nested_tensor") || name.ends_with("padded_tensor") ||
         name.ends_with("quantized_tensor") || name.ends_with("affine_grid_generator") ||
         name.ends_with("cachemask_tensor_qparams") ||
         equals_any(name, {"unique_dim", "_copy_from", "broadcast_to", "scalar_tensor",
                           "hash_tensor", "is_set_to"});
}

// Their last word is an overload, though it ends the names of other operators.
bool ends_in_rare_overload(std::string_view symbol) {
  return equals_any(symbol, {"scatter_reduce", "scatter__reduce", "geqrf_a", "_linalg_slogdet_sign",
                             "linalg_inv_ex_inverse", "_flash_attention_forward_quantized",
                             "_scaled_dot_product_flash_attention_quantized"});
}

}  // namespace

std::string aten_name(std::string_view overload) {
  std::string_view name = overload;
  if (ends_in_rare_overload(name)) name = name.substr(0, name.rfind('_'));
  for (size_t at = 1; at + 1 < name.size(); ++at) {
    if (name[at] == '_' && name[at + 1] >= 'A' && name[at + 1] <= 'Z') name = name.substr(0, at);
  }
  for (size_t before = 0; before != name.size() && !is_whole_name(name);) {
    before = name.size();
    name = without_overload(name);
  }
  return "aten::" + std::string(name);
}

std::string autograd_key(std::string_view name) {
  if (name.starts_with("aten::")) name.remove_prefix(6);
  std::string key = lowercase(name.substr(0, name.rfind("Backward")));
  std::erase(key, '_');
  return key;
}

std::string xla_name(std::string_view kernel) {
  const size_t last = kernel.find_last_not_of("0123456789_.");
  const bool is_numbered =
      last + 1 < kernel.size() && (kernel[last + 1] == '_' || kernel[last + 1] == '.');
  return "xla::" + std::string(is_numbered ? kernel.substr(0, last + 1) : kernel);
}

}  // namespace gtime
