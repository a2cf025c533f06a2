#pragma once

// Waits for the GPU to be idle, with a deadline, before a call that could make the driver wait
// without one while the GPU waits for this very thread. Both functions throw CannotInstrument when
// they give up.

#include "base/polling_thread.hpp"
#include "graph/graph_api.hpp"
#include "timing/context.hpp"

namespace gtime {

// Before a launch that the driver's queue has no room for.
void await_idle_stream(GraphEditor& editor, StreamHandle stream, Deadline deadline);
// Before an instantiation, which now and then waits for all of the context's work.
void await_idle_context(GraphEditor& editor, Context& context, StreamHandle stream,
                        Deadline deadline);

}  // namespace gtime
