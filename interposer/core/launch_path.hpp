#pragma once

// The one path that every launch takes, whichever vendor and entry point it came through.

#include <optional>

#include "core/launch.hpp"
#include "core/markers.hpp"
#include "core/site_cache.hpp"
#include "core/tick_clock.hpp"

namespace gtime {

inline constinit thread_local SiteCache* thread_cache = nullptr;

// Asks the driver about a launch. Null if it is not to be counted; otherwise the site is in
// `thread_cache`.
Site* look_up_site(Vendor& vendor, const Launch& launch);

inline StreamTurn::Need need_of(const Launch& launch, bool is_timed) {
  if (launch.may_wait) return StreamTurn::Need::nothing;
  return is_timed ? StreamTurn::Need::stream : StreamTurn::Need::no_bracket;
}

// What a launch's thread knew of it already.
struct Recollection {
  Site* site = nullptr;
  uint64_t generation = 0;
  uint32_t drawn_one_in = 0;  // not 0 if the sampler has drawn it
};

// A launch that is new, may be timed, or is otherwise more than a count. Construct it just before
// the real call, and call finish() just after. Both keep errno. It has no destructor, so that a
// thread cancelled in the driver unwinds through no code of the shim.
class LaunchScope {
 public:
  LaunchScope(Vendor& vendor, const Launch& launch, const Recollection& known) noexcept;
  void finish(bool launched) noexcept;

 private:
  // Both return whether the launch is to be counted.
  bool look_up();
  bool prepare(const Recollection& known);
  void decide(uint32_t drawn_one_in);
  void refill(Lease& lease);
  void start_bracket();
  void stop_bracket();
  void count(bool stream_was_ours);
  void note_resources() noexcept;
  void note_capture() noexcept;
  void refund();
  // For what turned out to be no launch.
  void undo();

  Vendor& vendor_;
  const Launch& launch_;
  const uint64_t generation_;
  SiteCache* cache_ = thread_cache;
  Site* site_;                 // null if the launch is not even counted
  EventPair* pair_ = nullptr;  // set once the start event is recorded
  std::optional<Reason> untimed_;
  bool exiting_ = false;
  bool took_ordinal_ = false;
  Sampler::Choice choice_{.weight = 1};
  StreamTurn::Ticket ticket_;
  uint64_t position_ = 0;
};

// Makes `call` and accounts for the launch that `describe` returns, if the result is `success`.
//
// A launch that is only counted runs nothing but this. It is inlined and keeps the launch in
// registers, because stores queue behind the previous launch's write to the device.
template <class Result, class ConcreteVendor, class Describe, class Call>
[[gnu::always_inline]] inline Result time_launch(ConcreteVendor& vendor, Result success,
                                                 const Describe& describe, const Call& call) {
  Recollection known{.generation = Generation::now()};
  if (inside_hook || Generation::is_bypass(known.generation)) return call();
  if (SiteCache* cache = thread_cache; cache != nullptr) [[likely]] {
    const bool audited = cache->outbox.audit.is_due();
    const int64_t entered = audited ? read_ticks() : 0;
    const Launch launch = describe();
    Site* site = known.site = cache->recall(vendor, launch, known.generation);
    const bool is_plain = site != nullptr && !launch.untimeable;
    const bool is_sampled = is_plain && site->stratum != nullptr && site->limited == nullptr;
    if (is_sampled) known.drawn_one_in = Sampler::draw(*site->stratum, cache->random);
    if (audited) [[unlikely]]
      cache->outbox.audit.end(entered, site != nullptr, cache->random);
    if (is_sampled ? known.drawn_one_in == 0 : is_plain && site->excluded) [[likely]] {
      inside_hook = true;
      // Or it could land in another thread's bracket.
      const StreamTurn::Ticket ticket = site->turn->enter(need_of(launch, false));
      if (site->trail->wants_marker()) [[unlikely]]
        place_marker(vendor, Launch(launch), *site->trail);
      const uint64_t position = site->add_to_trail(ticket);
      const Result result = call();
      if (result != success) [[unlikely]]
        site->trail->take_back(position);
      site->turn->leave(ticket);
      if (result == success) {
        cache->outbox.count_launch();
        if (launch.is_programmatic) site->counter->count_programmatic();
        if (launch.bytes > 0 && is_sampled) site->counter->count_bytes(launch.bytes);
        site->counter->count_untimed(site->excluded.value_or(Reason::sampled_out));
      }
      inside_hook = false;
      return result;
    }
  }
  const Launch launch = describe();
  LaunchScope scope(vendor, launch, Recollection(known));
  const Result result = call();
  scope.finish(result == success);
  return result;
}

}  // namespace gtime
