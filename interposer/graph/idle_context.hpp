#pragma once

#include "graph/graph_api.hpp"
#include "timing/context.hpp"

namespace gtime {

// Whether all of the context's work has finished, and no capture is open. By default it waits only
// for the markers behind work that the program has just waited for.
bool is_context_idle(GraphEditor& editor, Context& context, int64_t longest_wait_ns = 20'000);

}  // namespace gtime
