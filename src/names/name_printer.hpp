#pragma once

// Writes a name's tree as text, whole or in part. It spells lambdas and brackets as GNU's tools do,
// so that a name reads as it does in c++filt, gdb and NVIDIA's profilers.

#include <optional>
#include <string>
#include <vector>

#include "names/name_tree.hpp"
#include "names/shown_name.hpp"

namespace gtime {

// Which parts of a name to write.
struct NameStyle {
  enum class Scopes {
    none,         // but those without which it says nothing, such as the function round a lambda
    named,        // not the anonymous namespaces
    unversioned,  // nor those that stand for a library's version or for flags
    unhashed,     // all, with nvcc's anonymous namespaces written as any other
    all,
  };

  bool return_type = true;
  bool parameters = true;
  bool tags = true;  // and the suffix
  Scopes scopes = Scopes::all;
  // Template arguments, and the parameters of lambdas and of the functions round local names.
  bool arguments = true;
};

struct PrintedName {
  std::string text;
  std::vector<Span> places;  // where each of the nodes that were asked for first stands, if it does
};

// No value if there is no tree, or if the text would be too long.
std::optional<PrintedName> print_name(const NameTree& tree, const NameStyle& style,
                                      const std::vector<const Node*>& find = {});

}  // namespace gtime
