#pragma once

// The runtime's records of a replay have only the kernels' names. Those of one name are told apart
// by the order in which they ran.

#include <set>
#include <string_view>

#include "graph/layout.hpp"

namespace gtime {

struct RunOrder {
  explicit RunOrder(const GraphLayout& layout);

  // The nodes of all levels, each after those that it depends on.
  std::vector<uint32_t> nodes;
  // The names of kernels that differ in shape or origin, and may run in either order.
  std::set<std::string_view> unordered;
};

}  // namespace gtime
