#pragma once

// Notices calls of cuGraphExec functions that are newer than the shim's hooks. An instrumented
// graph would miss such a change and give wrong results, so once the program may use one, none
// runs.

#include <string_view>

namespace gtime::cuda {

inline constexpr const char* kGraphExecPrefix = "cuGraphExec";

// For a name that has no hook.
bool may_change_graph(std::string_view name);
// What to hand out for such a function. A runtime looks up all that it knows, so only a call
// counts.
void* watch_unknown_graph_call(void* function);
void note_unknown_graph_call();

// It also looks at what libraries import, if the driver is newer than the hooks.
bool may_use_unknown_graph_call(int driver_version);

}  // namespace gtime::cuda
