#pragma once

#include <fmt/format.h>

#include <string>

namespace gtime {

// As long as PyTorch's.
inline std::string kernel_name(uint32_t number) {
  const std::string functor =
      fmt::format("at::native::(anonymous namespace)::Functor{}<c10::BFloat16, float>", number);
  return fmt::format(
      "void at::native::vectorized_elementwise_kernel<4, {0}, std::array<char*, 3ul> >(int, {0}, "
      "std::array<char*, 3ul>, TrivialOffsetCalculator<2, unsigned int>)",
      functor);
}

}  // namespace gtime
