#pragma once

#include "graph/graph_api.hpp"
#include "timing/context.hpp"

namespace gtime {

// Whether all of the context's work has finished, and no capture is open. It does not wait for
// that.
bool is_idle(GraphEditor& editor, Context& context);

}  // namespace gtime
