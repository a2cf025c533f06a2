#pragma once

// LLVM's parser of mangled names, with limits, and mended where it misreads kernels.

#include <llvm/Demangle/ItaniumDemangle.h>

#include <memory_resource>
#include <string_view>

namespace gtime {

namespace itanium = llvm::itanium_demangle;
using itanium::Node;

// Bounds each recursion through a name, and so the stack that it takes.
inline constexpr int kMaxNameDepth = 512;

struct ParsedName {
  const Node* root = nullptr;  // null if the text is malformed or past a limit
  std::string_view rest;
};

// Reads what follows "_Z". The nodes are in `memory`, and point into `text`.
ParsedName parse_encoding(std::string_view text, std::pmr::memory_resource& memory);

}  // namespace gtime
