#pragma once

// The one path that every launch takes, whichever vendor and entry point it came through.

#include <optional>

#include "core/sampler.hpp"
#include "core/stream_turn.hpp"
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

class SiteCache;
struct EventPair;
struct Lease;
struct Site;

// Construct it just before the real call, and call finish() just after. Both keep errno. It has no
// destructor, so that a thread cancelled in the driver unwinds through no code of the shim.
class LaunchScope {
 public:
  LaunchScope(Vendor& vendor, const Launch& launch) noexcept;
  void finish(bool launched) noexcept;

 private:
  // Null if the launch is not to be counted.
  Site* look_up() noexcept;
  void decide(Site& site);
  void begin_timed(bool recalled) noexcept;
  void refill(Lease& lease);
  void start_bracket();
  void stop_bracket();
  void count(bool stream_was_ours);
  void give_back_ordinal();

  Vendor& vendor_;
  const Launch& launch_;
  bool outermost_ = false;
  SiteCache* cache_ = nullptr;
  Site* site_ = nullptr;       // null if the launch is not even counted
  EventPair* pair_ = nullptr;  // set once the start event is recorded
  std::optional<Reason> untimed_;
  bool took_ordinal_ = false;
  Sampler::Choice choice_{.weight = 1};
  uint64_t generation_ = 0;
  StreamTurn::Ticket ticket_;
};

// Set while a thread is in a hook, so that entry points which call each other act once.
inline constinit thread_local bool inside_hook = false;

}  // namespace gtime
