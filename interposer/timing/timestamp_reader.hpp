#pragma once

// Matches the runtime's own timestamps to the launches that asked for them. They come late, in
// batches, and at times before the launch itself has been handed over.

#include <memory>
#include <mutex>
#include <unordered_map>

#include "markers/event_pool.hpp"
#include "results/poll_result.hpp"
#include "timing/concurrency.hpp"
#include "timing/replay_weights.hpp"

namespace gtime {

// A graph's replay with timestamps for its kernels. As a whole it is timed like any other launch.
struct TimestampedReplay {
  struct Node {
    uint64_t name = 0;
    uint32_t row = 0;  // 0 if a filter has left it out
  };

  uint64_t correlation_id = 0;
  uint32_t copies = 0;
  bool has_branches = false;
  std::vector<Node> kernels;  // by name, and then in the order in which they run
  std::shared_ptr<ReplayTimes> times;
  TimelineEntry call;  // the graph's row, the stream, the thread and the launch call
};

// From the least urgent to the most.
enum class Ending : uint8_t { none, recording, exit, abort };

// Of one context. All but submit() and overdue_check() is for the drain thread.
class TimestampReader {
 public:
  TimestampReader(Vendor& vendor, ContextHandle context, EventPool& pool, const ContextInfo& info)
      : vendor_(vendor),
        context_(context),
        source_(info.timestamps),
        pool_(pool),
        concurrency_(info.multiprocessors) {}

  // Its host timestamps must be in nanoseconds. It is back in the pool after the next read().
  void follow(TimedLaunch& launch);
  // After the replay's own launch has been submitted.
  void submit(TimestampedReplay replay);
  void read(PollResult& polled);
  // After read(), while the program runs. It flushes if that `is_asked`, or if records are overdue
  // and the program makes no call that could ask. True if its next wait should ask.
  bool flush_overdue(bool is_asked);
  // After read(), again and again while the context, a recording or the process ends.
  void flush(Ending ending, PollResult& polled);
  void abandon(Reason reason, PollResult& polled);
  bool is_idle() const { return unread_ == 0; }
  // Each second, the reader checks for a launch from before the check before. This is the number of
  // the latest check if that found one, and else 0.
  uint32_t overdue_check() const { return overdue_check_.load(kRelaxed); }

 private:
  struct Launch {
    TimelineEntry call;
    Stratum* stratum = nullptr;
    uint64_t stream_uid = 0;
    int32_t prepaid_ns = 0;
    uint32_t position = 0;
    uint32_t weight = 1;
    uint32_t blocks = 0;
    uint32_t copies = 0;
    WorkKind kind = WorkKind::kernel;
    bool follows_synchronize = false;
  };
  // All that has come under one correlation id.
  struct Call {
    std::optional<Launch> launch;
    std::unique_ptr<TimestampedReplay> replay;
    std::vector<ActivityRecord> kernels;
    ActivityRecord copies_span{.begin_ns = INT64_MAX};
    uint32_t copies = 0;
    uint64_t serial = 0;
    bool has_all_kernels = false;  // of its replay; they are then sorted by name

    // After a change.
    void match_kernels();
    bool is_complete() const;
    // The runtime has given a replay's kernels other names than its graph has.
    bool is_mismatched() const;
    size_t size() const;
    // Without a time if a part has none.
    ActivityRecord span() const;
  };
  using Calls = std::unordered_map<uint64_t, Call>;

  template <class Change>
  void update(uint64_t correlation_id, const Change& change);
  void settle(Call& call, Reason loss, PollResult& polled);
  void settle_launch(const Launch& launch, ActivityRecord span, Reason loss, PollResult& polled);
  static void settle_replay(Call& call, ActivityRecord span, Reason loss, PollResult& polled);
  void settle_older(uint64_t serial, Reason loss, PollResult& polled);
  void flush_runtime();
  // Gives up on the calls from before a flush, once their records have stopped coming.
  void settle_flushed(int64_t patience_ns, PollResult& polled);

  Vendor& vendor_;
  const ContextHandle context_;
  Timestamps* const source_;
  EventPool& pool_;
  Concurrency concurrency_;
  Calls calls_;
  std::vector<uint64_t> changed_;
  std::vector<ActivityRecord> records_;
  std::vector<PollResult::Load> loads_;
  std::vector<TimestampedReplay> taken_;  // their own launches may come with the next pass
  TimedLaunch* freed_ = nullptr;
  uint64_t last_serial_ = 0;
  size_t size_ = 0;  // of all calls
  int64_t moved_ns_ = 0;
  int64_t flushed_ns_ = 0;
  uint64_t flushed_serial_ = 0;    // the last call before a flush that found the device idle
  int64_t flushed_record_ns_ = 0;  // the latest record of such a call, or that flush
  int64_t checked_ns_ = 0;
  uint64_t checked_serial_ = 0;
  uint32_t checks_ = 0;
  bool is_flush_left_to_wait_ = false;  // by the latest check, and no wait has come
  std::atomic<size_t> unread_ = 0;      // launches and replays

  alignas(64) std::atomic<uint32_t> overdue_check_ = 0;
  alignas(64) std::mutex mutex_;
  std::vector<TimestampedReplay> submitted_;
};

}  // namespace gtime
