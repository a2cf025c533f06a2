#pragma once

// Shares a row's launches among the places in the program that they came from, by the sampled
// stacks in the trace. docs/internals/operators.md gives the method.

#include <filesystem>
#include <functional>
#include <map>
#include <vector>

#include "record/folder/reader.hpp"

namespace gtime {

// The forward work that some launches of a backward pass belong to.
struct BackwardCause {
  uint16_t stack = 0;    // of a forward launch
  uint16_t modules = 0;  // how many of that stack's, from the outermost, are known to be right
  uint32_t range = 0;
  bool is_range_of_forward = true;  // too, so that the backward pass is shown apart within it

  auto operator<=>(const BackwardCause&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct Attribution {
  uint16_t stack = 0;
  bool is_backward = false;
  BackwardCause cause;

  auto operator<=>(const Attribution&) const = default;  // NOLINT(modernize-use-nullptr)
};

// They add up to 1.
using AttributionShares = std::map<Attribution, double>;
using Attributions = std::map<uint32_t, AttributionShares>;  // by row

// Whether the view has a launch that was called at that time.
using IsShown = std::function<bool(int64_t call_ns)>;

// `calls` are the segments of the process's trace. Without `with_causes` it reads them only once.
Attributions attribute_launches(const ProcessRecord& record,
                                const std::vector<std::filesystem::path>& calls,
                                const IsShown& is_shown, bool with_causes);

// As a range or a module, within those of the forward pass.
inline constexpr const char* kBackward = "backward";
// Outermost first.
std::vector<std::string> module_path_of(const ProcessRecord& record, const Attribution& launch);

// Whether any of its stacks is of a backward pass.
bool has_backward_pass(const ProcessRecord& record);

}  // namespace gtime
