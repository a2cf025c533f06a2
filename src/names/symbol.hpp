#pragma once

// Separates a function's name from what compilers put round it in a symbol.

#include <string_view>

namespace gtime {

struct Symbol {
  // Stands for the source file or the compiler.
  std::string_view prefix;
  // Mangled or not. For an OpenMP or OpenACC region, that of the function round it.
  std::string_view name;
  // Which region of that function, by its line or its number: "_l31".
  std::string_view region;
};

Symbol split_symbol(std::string_view symbol);

}  // namespace gtime
