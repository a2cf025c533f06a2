#pragma once

#include <cstdint>
#include <string>

namespace gtime::binary {

// A place in a program's source code. What is not known is empty or 0.
struct SourceFrame {
  // Demangled. One that is static and was inlined may lack its scopes and parameters.
  std::string function;
  std::string file;
  uint32_t line = 0;
};

}  // namespace gtime::binary
