#pragma once

#include <optional>
#include <unordered_map>

#include "hang/launch_history.hpp"
#include "results/result_buffer.hpp"

namespace gtime {

// Finds streams that have stopped making progress, and names the kernels that were in flight at a
// hang, a GPU fault or an abort. It runs on the write thread, so that it works while the drain
// thread is stuck in the driver.
class HangDetector {
 public:
  struct Now {
    int64_t unix_ns = 0;
    int64_t monotonic_ns = 0;
    std::optional<uint64_t> drain_pass;  // the number of the one that is under way
  };

  HangDetector(const LaunchHistories& histories, std::optional<int64_t> hang_after_ns)
      : histories_(histories), hang_after_ns_(hang_after_ns) {}

  void set_hang_after(std::optional<int64_t> hang_after_ns) { hang_after_ns_ = hang_after_ns; }

  // Each returns the incidents that have begun or ended.
  std::vector<Incident> check_streams(const Now& now);
  std::vector<Incident> note_fault(const Fault& fault, int64_t now_unix_ns);
  std::vector<Incident> note_abort(int64_t now_unix_ns);

  // The latest few.
  const std::vector<Incident>& incidents() const { return incidents_; }

 private:
  struct StreamState {
    uint64_t launched = 0;
    uint64_t finished = 0;
    uint64_t times_found_pending = 0;
    int64_t launched_ns = 0;  // when it last grew
    int64_t progress_ns = 0;  // when the stream last showed any life
    bool is_hung = false;
    bool has_fault = false;  // its context has had a fault
  };

  void check_stream(const LaunchHistory& history, int64_t now_unix_ns, bool drain_is_stuck,
                    std::vector<Incident>& changes);
  void end_hang(uint32_t stream, int64_t now_unix_ns, std::vector<Incident>& changes);
  std::vector<Incident> describe_in_flight(const Incident& like, std::optional<uint64_t> context);
  bool keep(const Incident& incident);

  const LaunchHistories& histories_;
  std::optional<int64_t> hang_after_ns_;
  std::unordered_map<uint32_t, StreamState> states_;
  std::vector<Incident> incidents_;
  // A clock that stands while the process is stopped, which is no hang.
  int64_t running_ns_ = 0;
  int64_t last_monotonic_ns_ = 0;
  std::optional<uint64_t> drain_pass_;
  int64_t drain_pass_began_ns_ = 0;
};

}  // namespace gtime
