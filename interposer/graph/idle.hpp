#pragma once

// Some of what a twin needs can make the driver wait for the GPU, without a limit, while the GPU
// waits for this very thread. So the shim first waits itself, with a limit. Both functions throw
// WholeOnly when they give up.

#include "core/context.hpp"
#include "core/worker.hpp"
#include "graph/seam.hpp"

namespace gtime {

// Before a launch that the driver's queue has no room for.
void await_idle_stream(GraphCopier& copier, StreamHandle stream, Deadline deadline);
// Before an instantiation, which now and then waits for all of the context's work.
void await_idle_context(GraphCopier& copier, Context& context, StreamHandle stream,
                        Deadline deadline);

}  // namespace gtime
