#pragma once

#include <optional>
#include <unordered_map>

#include "core/trail.hpp"

namespace gtime {

// A context's first error.
struct Fault {
  uint64_t context = 0;
  std::string error;
};

// Finds hangs in the trails, and what was in flight at a fault. It is the write thread's, so that
// it works while the drainer is stuck in the driver.
class Lookout {
 public:
  struct Moment {
    int64_t unix_ns = 0;
    int64_t monotonic_ns = 0;
    std::optional<uint64_t> drain_pass;  // the number of the one that is under way
  };

  Lookout(const Trails& trails, std::optional<int64_t> hang_after_ns)
      : trails_(trails), hang_after_ns_(hang_after_ns) {}

  // Each returns the incidents that have begun or ended.
  std::vector<Incident> watch(const Moment& now);
  std::vector<Incident> note_fault(const Fault& fault, int64_t now_unix_ns);
  std::vector<Incident> note_abort(int64_t now_unix_ns);

  // The latest few.
  const std::vector<Incident>& incidents() const { return incidents_; }

 private:
  struct Seen {
    uint64_t launched = 0;
    uint64_t finished = 0;
    uint64_t sightings = 0;
    int64_t launched_ns = 0;  // when it last grew
    int64_t moved_ns = 0;     // when the stream last showed any life
    bool is_hung = false;
    bool is_dead = false;  // its context has had a fault
  };

  void judge(const Trail& trail, int64_t now_unix_ns, bool drainer_is_stuck,
             std::vector<Incident>& news);
  void end_hang(uint32_t stream, int64_t now_unix_ns, std::vector<Incident>& news);
  std::vector<Incident> note_in_flight(const Incident& like, std::optional<uint64_t> context);
  bool keep(const Incident& incident);

  const Trails& trails_;
  const std::optional<int64_t> hang_after_ns_;
  std::unordered_map<uint32_t, Seen> seen_;
  std::vector<Incident> incidents_;
  // A clock that stands while the process is stopped, which is no hang.
  int64_t awake_ns_ = 0;
  int64_t last_monotonic_ns_ = 0;
  std::optional<uint64_t> drain_pass_;
  int64_t drain_pass_began_ns_ = 0;
};

}  // namespace gtime
