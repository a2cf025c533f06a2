#pragma once

#include <optional>
#include <utility>

#include "core/vendor.hpp"

namespace gtime {

struct Launch {
  WorkKind kind = WorkKind::kernel;
  WorkHandle work = nullptr;
  StreamHandle stream = nullptr;  // explicit: never one whose meaning depends on the entry point
  Shape shape;
  bool on_default_stream = false;  // whose handle means another stream in each context
  bool is_programmatic = false;    // it may start before the kernel ahead of it has ended
  bool may_wait = false;           // its call, until the work has been done
  bool ends_on_host = false;       // a copy that is waited for, and so leaves its stream idle
  bool is_staged = false;          // a copy between pageable memory and the device
  uint64_t bytes = 0;              // of a copy or a memset
  std::optional<Reason> untimeable;
};

// Set while a thread is in a hook, so that entry points which call each other act once.
inline constinit thread_local bool inside_hook = false;

// Makes `call`, and hides from the shim any launch that it makes through another hook.
template <class Call>
auto call_unseen(const Call& call) {
  const bool nested = std::exchange(inside_hook, true);
  const auto result = call();
  inside_hook = nested;
  return result;
}

}  // namespace gtime
