// Tells the loader which vendors are built in.

#include "cuda/hooks.hpp"
#include "loader/hook.hpp"

namespace gtime {

constinit const HookList* const kHookLists[] = {&cuda::kHookList, nullptr};

}  // namespace gtime
