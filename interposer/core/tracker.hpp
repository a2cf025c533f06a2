#pragma once

#include "core/ledger.hpp"
#include "core/markers.hpp"
#include "core/stream_scout.hpp"

namespace gtime {

// The drainer's part in finding hangs and faults: it keeps the trails up to date.
class Tracker {
 public:
  Tracker(Trails& trails, StreamScout& scout, Ledger& ledger, std::optional<int64_t> hang_after_ns);

  // `has_launches` since the last pass.
  void begin_pass(bool has_launches);
  // Returns whether the context has just been found to have had a fault.
  bool follow(Context& context, const Outcomes& outcomes);

 private:
  void follow_marks(Context& context, const Outcomes& outcomes);
  bool find_fault(Context& context, const Outcomes& outcomes);
  void write_off(Context& context);

  Trails& trails_;
  StreamScout& scout_;
  Ledger& ledger_;
  Markers markers_;
  std::optional<int64_t> look_interval_ns_;  // between questions that only a hang is worth
  int64_t next_look_ns_ = 0;
  bool is_looking_ = false;
  bool is_quiet_ = false;
};

}  // namespace gtime
