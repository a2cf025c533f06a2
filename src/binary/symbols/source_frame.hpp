#pragma once

#include <cstdint>
#include <string>

namespace gtime::binary {

// One that is static and was inlined may lack its scopes and parameters.
struct FunctionName {
  std::string full;   // demangled
  std::string plain;  // which all its instances and overloads share
};

// A place in a program's source code. What is not known is empty or 0.
struct SourceFrame {
  FunctionName function;
  std::string file;
  uint32_t line = 0;
};

}  // namespace gtime::binary
