#pragma once

// Finds what the user wrote among a kernel's template arguments: the functor, or the function round
// the lambda.

#include "names/name_tree.hpp"
#include "names/shown_name.hpp"

namespace gtime {

struct KernelIdentifiers {
  const Node* function = nullptr;
  const Node* functor = nullptr;  // null if there is none
  FunctorWeight weight = FunctorWeight::less;
};

// The tree must have a root.
KernelIdentifiers find_identifiers(const NameTree& tree);

}  // namespace gtime
