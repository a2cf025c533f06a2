#pragma once

// Keeps a graph's kernel counts right after the HIP updates that need more than graph/updates.hpp
// does. All keep errno and the thread's last error, and do nothing within another hook.

#include "hip/runtime.hpp"

namespace gtime::hip {

void follow_kernel_update(WorkHandle exec, NodeHandle node, const NodeInfo& kernel) noexcept;
void follow_child_update(Runtime& runtime, WorkHandle exec, NodeHandle node,
                         GraphHandle child) noexcept;
void follow_graph_update(Runtime& runtime, WorkHandle exec, GraphHandle update) noexcept;
// On ROCm 7.2, a node that was updated while disabled does not run until its next update.
void follow_set_enabled(Runtime& runtime, WorkHandle exec, NodeHandle node, bool enabled) noexcept;
// hipGraphExecUpdate changes one node after another, and keeps those before the one it refuses.
void follow_partial_update(Runtime& runtime, WorkHandle exec, GraphHandle update,
                           NodeHandle refused) noexcept;

// From ROCm 6.2 a graph without branches is replayed from packets that were made beforehand. Some
// updates are accepted, but do not reach those.
inline bool may_keep_old_packets(const Runtime& runtime) {
  const int version = runtime.last_error().known_version();
  return version >= version_of(6, 2) && version < version_of(7, 0);
}

}  // namespace gtime::hip
