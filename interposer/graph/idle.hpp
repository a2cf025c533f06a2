#pragma once

// Some of what a twin needs can make the driver wait for the GPU, without a limit, while the GPU
// waits for this very thread. So the shim first waits itself, with a limit. Both functions throw
// WholeOnly when they give up. `replay_ns` is the graph's usual time, or 0.

#include "core/context.hpp"
#include "graph/seam.hpp"

namespace gtime {

// Before a launch that the driver's queue has no room for.
void await_idle_stream(GraphCopier& copier, StreamHandle stream, int64_t replay_ns);
// Before an instantiation, which now and then waits for all of the context's work.
void await_idle_context(GraphCopier& copier, Context& context, StreamHandle stream,
                        int64_t replay_ns);

}  // namespace gtime
