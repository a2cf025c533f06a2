#pragma once

// The one path that every launch takes, whichever vendor and entry point it came through.

#include <optional>

#include "core/stream_turn.hpp"
#include "core/vendor.hpp"

namespace gtime {

struct Launch {
  WorkKind kind = WorkKind::kernel;
  WorkHandle work = nullptr;
  StreamHandle stream = nullptr;  // explicit: never one whose meaning depends on the entry point
  Shape shape;
  std::optional<Reason> untimeable;
};

class SiteCache;
struct EventPair;
struct Site;

// Construct it just before the real call, and call finish() just after. Both keep errno. It has no
// destructor, so that a thread cancelled in the driver unwinds through no code of the shim.
class LaunchScope {
 public:
  LaunchScope(Vendor& vendor, const Launch& launch) noexcept;
  void finish(bool launched) noexcept;

 private:
  void begin();
  void start_bracket();
  void count(bool launched, bool stream_was_ours);

  Vendor& vendor_;
  const Launch& launch_;
  bool outermost_ = false;
  SiteCache* cache_ = nullptr;
  Site* site_ = nullptr;       // null if the launch is not even counted
  EventPair* pair_ = nullptr;  // set once the start event is recorded
  std::optional<Reason> untimed_;
  bool took_ordinal_ = false;
  StreamTurn::Ticket ticket_;
};

// Set while a thread is in a hook, so that entry points which call each other act once.
inline constinit thread_local bool inside_hook = false;

}  // namespace gtime
