#pragma once

#include <optional>

#include "core/vendor.hpp"

namespace gtime {

struct Launch {
  WorkKind kind = WorkKind::kernel;
  WorkHandle work = nullptr;
  StreamHandle stream = nullptr;  // explicit: never one whose meaning depends on the entry point
  Shape shape;
  bool on_default_stream = false;  // whose handle means another stream in each context
  bool is_programmatic = false;    // it may start before the kernel ahead of it has ended
  std::optional<Reason> untimeable;
};

// Set while a thread is in a hook, so that entry points which call each other act once.
inline constinit thread_local bool inside_hook = false;

}  // namespace gtime
