#pragma once

#include <optional>

#include "config/settings.hpp"
#include "drain/thread_buffer.hpp"
#include "results/id_registry.hpp"

namespace gtime {

// Where one thread counts its launches of one kernel, shape, stream and origin, with the filters'
// verdict on them.
struct CachedRow {
  LaunchCounter* counter = nullptr;
  Stratum* stratum = nullptr;      // null unless launches are sampled
  KernelState* limited = nullptr;  // null unless --skip or --max-timed counts its launches
  std::optional<Reason> excluded;
  uint32_t row = 0;

  // Why the filters leave out one more launch, if they do. `took_ordinal` is set if that moved the
  // kernel's shared count, which stops once it is past both limits.
  std::optional<Reason> filter(const Settings& settings, bool& took_ordinal) const {
    if (excluded || limited == nullptr) return excluded;
    const uint64_t last_limit = settings.skip + settings.max_timed.value_or(0);
    uint64_t ordinal = last_limit;
    if (last_limit > 0 && limited->ordinal.load(std::memory_order_relaxed) < last_limit) {
      ordinal = limited->ordinal.fetch_add(1, std::memory_order_relaxed);
      took_ordinal = true;
    }
    if (ordinal < settings.skip) return Reason::warm_up;
    if (settings.max_timed && ordinal >= last_limit) return Reason::max_timed;
    return std::nullopt;
  }
};

}  // namespace gtime
