#include "timing/timestamp_reader.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "os/host.hpp"
#include "vendor/generation.hpp"

namespace gtime {
namespace {

// What a command's timestamps cost the host, and the GPU, where it gets a signal. The first is as
// on ROCm 6.3 above a simulated card. The second is a guess.
constexpr int64_t kHostNs = 1'000;
constexpr int64_t kSignalNs = 2'000;
// A launch that starts later after its call has waited for others.
constexpr int64_t kLaunchLatencyNs = 15'000;
// In records: 64 MiB. The oldest calls are then settled with what they have.
constexpr size_t kMaxSize = size_t{1} << 20;
constexpr size_t kCallSize = 4;
// The records of work that the program has waited for come by themselves within this time.
constexpr int64_t kFlushIntervalNs = 15'000'000;
constexpr int64_t kOverdueNs = 1'000'000'000;
// After a flush of idle streams, the runtime's thread has had time for all records.
constexpr int64_t kLastRecordNs = 250'000'000;

using Node = TimestampedReplay::Node;

void widen(ActivityRecord& span, const ActivityRecord& part) {
  span.begin_ns = part.has_time() ? std::min(span.begin_ns, part.begin_ns) : span.begin_ns;
  span.end_ns = std::max(span.end_ns, part.end_ns);
}

// The clock is good for lengths, but the runtime only estimates where on the host's they lie.
TimedEntry timed_entry(TimelineEntry entry, const ActivityRecord& record) {
  entry.start_ns = std::max(record.begin_ns, entry.call_start_ns);
  entry.duration_ns = entry.raw_ns = record.end_ns - record.begin_ns;
  return {.entry = entry, .method = Method::timestamps};
}

void sort_by_name(std::vector<ActivityRecord>& records) {
  std::ranges::sort(records, {}, [](const ActivityRecord& record) {
    return std::tuple(record.name, record.begin_ns);
  });
}

}  // namespace

void TimestampReader::Call::match_kernels() {
  if (!replay || kernels.size() < replay->kernels.size()) return;
  sort_by_name(kernels);
  // The runtime has kernels of its own for copies.
  has_all_kernels =
      std::ranges::includes(kernels, replay->kernels, {}, &ActivityRecord::name, &Node::name);
}

bool TimestampReader::Call::is_complete() const {
  if (replay) return copies >= replay->copies && has_all_kernels;
  if (!launch || launch->kind == WorkKind::graph) return false;
  return launch->kind == WorkKind::kernel ? !kernels.empty() : copies >= launch->copies;
}

bool TimestampReader::Call::is_mismatched() const {
  return replay && std::ranges::any_of(kernels, &ActivityRecord::ends_graph) && !has_all_kernels;
}

size_t TimestampReader::Call::size() const {
  return kCallSize + kernels.size() + (replay ? replay->kernels.size() : 0);
}

ActivityRecord TimestampReader::Call::span() const {
  // A kernel's first launch may copy its code.
  const bool is_kernel = launch && launch->kind == WorkKind::kernel;
  ActivityRecord span = is_kernel ? ActivityRecord{.begin_ns = INT64_MAX} : copies_span;
  for (const ActivityRecord& kernel : kernels) {
    if (!kernel.has_time()) return {};
    widen(span, kernel);
  }
  return span;
}

template <class Change>
void TimestampReader::update(uint64_t correlation_id, const Change& change) {
  const auto [entry, is_new] = calls_.try_emplace(correlation_id);
  Call& call = entry->second;
  if (is_new) call.serial = ++last_serial_;
  const size_t size_before = is_new ? 0 : call.size();
  change(call);
  size_ += call.size() - size_before;
  if (changed_.empty() || changed_.back() != correlation_id) changed_.push_back(correlation_id);
}

void TimestampReader::follow(TimedLaunch& launch) {
  const HostTimestamps& host = launch.timestamps;
  update(launch.correlation_id, [&](Call& call) {
    call.launch = {.call = {.row = launch.row,
                            .stream = launch.stream,
                            .thread = launch.thread,
                            .call_start_ns = host.before_call,
                            .call_ns = host.call_ns(),
                            .range_visits = launch.range_visits},
                   .stratum = launch.stratum,
                   .stream_uid = launch.stream_uid,
                   .prepaid_ns = launch.prepaid_ns,
                   .position = launch.position,
                   .weight = launch.weight,
                   .blocks = launch.blocks,
                   .copies = launch.copies,
                   .kind = launch.kind,
                   .follows_synchronize = launch.follows_synchronize};
  });
  ++unread_;
  if (launch.may_load_code) loads_.push_back({launch.row, host.call_ns()});
  launch.next = std::exchange(freed_, &launch);
}

void TimestampReader::submit(TimestampedReplay replay) {
  const std::lock_guard lock(mutex_);
  submitted_.push_back(std::move(replay));
  ++unread_;
}

void TimestampReader::read(PollResult& polled) {
  if (source_ == nullptr) return;
  pool_.give_back(std::exchange(freed_, nullptr));
  polled.loads.insert(polled.loads.end(), loads_.begin(), loads_.end());
  loads_.clear();
  for (TimestampedReplay& replay : std::exchange(taken_, {})) {
    update(replay.correlation_id, [&](Call& call) {
      call.replay = std::make_unique<TimestampedReplay>(std::move(replay));
    });
  }
  {
    const std::lock_guard lock(mutex_);
    taken_.swap(submitted_);
  }
  records_.clear();
  source_->take_records(records_);
  const int64_t now_ns = monotonic_now_ns();
  for (const ActivityRecord& record : records_) {
    update(record.correlation_id, [&](Call& call) {
      if (call.serial <= flushed_serial_) flushed_record_ns_ = now_ns;
      if (record.is_kernel) return call.kernels.push_back(record);
      ++call.copies;
      widen(call.copies_span, record);
    });
  }
  if (!changed_.empty()) moved_ns_ = now_ns;
  for (const uint64_t correlation_id : changed_) {
    const auto call = calls_.find(correlation_id);
    if (call == calls_.end()) continue;
    call->second.match_kernels();
    if (!call->second.is_complete()) {
      if (!call->second.is_mismatched()) continue;
      call->second.replay->times->had_wrong_records = true;
      polled.mismatched_graphs.push_back(call->second.replay->call.row);
    }
    settle(call->second, Reason::no_timestamps, polled);
    calls_.erase(call);
  }
  changed_.clear();
  while (size_ > kMaxSize) {
    const auto serial_of = [](const auto& entry) { return entry.second.serial; };
    const uint64_t oldest = serial_of(*std::ranges::min_element(calls_, {}, serial_of));
    settle_older(oldest + (last_serial_ - oldest) / 4 + 1, Reason::no_timestamps, polled);
  }
  settle_flushed(kOverdueNs, polled);
  concurrency_.evaluate(polled);
  source_->set_awaited(!is_idle());
}

void TimestampReader::settle(Call& call, Reason loss, PollResult& polled) {
  const ActivityRecord span = call.is_complete() ? call.span() : ActivityRecord();
  if (call.launch) settle_launch(*call.launch, span, loss, polled);
  if (call.replay) settle_replay(call, span, loss, polled);
  unread_ -= (call.launch ? 1 : 0) + (call.replay ? 1 : 0);
  size_ -= call.size();
}

void TimestampReader::settle_launch(const Launch& launch, ActivityRecord span, Reason loss,
                                    PollResult& polled) {
  const TimelineEntry& call = launch.call;
  const int64_t returned_ns = call.call_start_ns + call.call_ns;
  // The host has made that copy itself.
  if (is_transfer(launch.kind) && launch.copies == 0 && !span.has_time())
    span = {.begin_ns = call.call_start_ns, .end_ns = returned_ns};
  TimedEntry timed = timed_entry(call, span);
  timed.weight = launch.weight;
  const bool has_time = span.has_time();
  polled.costs.push_back(
      {.stream_uid = launch.stream_uid,
       .stratum = launch.stratum,
       .prepaid_ns = launch.prepaid_ns,
       .host_ns = kHostNs,
       .stream_ns = kSignalNs,
       .stream_was_busy = has_time && span.begin_ns > returned_ns + kLaunchLatencyNs,
       .follows_synchronize = launch.follows_synchronize,
       .began_ns = call.call_start_ns,
       .ended_ns = std::max(span.end_ns, returned_ns),
       .duration_ns = has_time ? std::optional(timed.entry.duration_ns) : std::nullopt});
  if (!has_time) return polled.lost.push_back({call.row, loss});
  // A copy that the host made tells nothing of the work ahead of it.
  if (launch.copies > 0 || !is_transfer(launch.kind))
    polled.progress.push_back({call.stream, launch.position});
  if (launch.blocks > 0) concurrency_.add({polled.timed.size(), launch.stream_uid, launch.blocks});
  polled.timed.push_back(timed);
}

void TimestampReader::settle_replay(Call& call, ActivityRecord span, Reason loss,
                                    PollResult& polled) {
  const TimestampedReplay& replay = *call.replay;
  // With one missing, the others may have been given its time.
  if (!call.has_all_kernels) call.kernels.clear();
  const size_t first_timed = polled.timed.size();
  int64_t kernels_ns = 0;
  for (auto kernel = replay.kernels.begin(); kernel != replay.kernels.end();) {
    const auto end = std::ranges::upper_bound(replay.kernels, kernel->name, {}, &Node::name);
    const auto records =
        std::ranges::equal_range(call.kernels, kernel->name, {}, &ActivityRecord::name);
    const bool are_all = std::ssize(records) == end - kernel;
    for (int64_t i = 0; kernel != end; ++kernel, ++i) {
      if (kernel->row == 0) continue;
      if (!are_all || !records[i].has_time()) {
        polled.lost.push_back({kernel->row, loss});
        continue;
      }
      TimedEntry& timed = polled.timed.emplace_back(timed_entry(replay.call, records[i]));
      timed.entry.row = kernel->row;
      timed.has_own_call = false;
      kernels_ns += timed.entry.duration_ns;
    }
  }
  std::ranges::sort(std::span(polled.timed).subspan(first_timed), {},
                    [](const TimedEntry& timed) { return timed.entry.start_ns; });
  if (polled.timed.size() == first_timed) return;
  const TimelineEntry& entry = replay.call;
  PollResult::InstrumentedReplay outcome{
      .row = entry.row,
      .cost_ns = std::ssize(replay.kernels) * std::max(kHostNs, kSignalNs),
      .began_ns = entry.call_start_ns,
      .ended_ns = std::max(span.end_ns, entry.call_start_ns + entry.call_ns)};
  if (span.has_time() && !replay.has_branches)
    outcome.besides_kernels_ns = std::max<int64_t>(0, span.end_ns - span.begin_ns - kernels_ns);
  polled.instrumented_replays.push_back(outcome);
}

void TimestampReader::settle_older(uint64_t serial, Reason loss, PollResult& polled) {
  for (auto call = calls_.begin(); call != calls_.end();) {
    if (call->second.serial >= serial) {
      ++call;
      continue;
    }
    settle(call->second, loss, polled);
    call = calls_.erase(call);
  }
  concurrency_.evaluate(polled);
}

void TimestampReader::flush_runtime() {
  const RelaxedCaptureMode relaxed(vendor_);
  const bool was_idle = vendor_.flush_timestamps(context_);
  flushed_ns_ = monotonic_now_ns();
  if (!was_idle) return;
  flushed_serial_ = last_serial_;
  flushed_record_ns_ = flushed_ns_;
}

void TimestampReader::settle_flushed(int64_t patience_ns, PollResult& polled) {
  if (flushed_serial_ != 0 && monotonic_now_ns() - flushed_record_ns_ > patience_ns)
    settle_older(std::exchange(flushed_serial_, 0) + 1, Reason::no_timestamps, polled);
}

bool TimestampReader::flush_overdue(bool is_asked) {
  if (source_ == nullptr) return false;
  const int64_t now_ns = monotonic_now_ns();
  bool is_due = is_asked;
  bool should_ask = false;
  if (now_ns - checked_ns_ >= kOverdueNs) {
    const bool is_overdue = std::ranges::any_of(calls_, [&](const auto& entry) {
      return entry.second.serial <= checked_serial_ && entry.second.serial > flushed_serial_;
    });
    overdue_check_ = is_overdue ? ++checks_ : 0;
    is_due = is_due || (is_overdue && (is_flush_left_to_wait_ || last_serial_ == checked_serial_));
    is_flush_left_to_wait_ = should_ask = is_overdue;
    checked_serial_ = last_serial_;
    checked_ns_ = now_ns;
  }
  if (is_asked) is_flush_left_to_wait_ = false;
  if (is_due && !is_idle() && vendor_.can_query_all_streams(context_))
    Generation::run_if_no_capture([&] { flush_runtime(); });
  return should_ask;
}

void TimestampReader::flush(Ending ending, PollResult& polled) {
  const bool is_abort = ending == Ending::abort;
  const int64_t now_ns = monotonic_now_ns();
  if (is_idle() || (!is_abort && now_ns - moved_ns_ < kFlushIntervalNs)) return;
  if (flushed_serial_ == last_serial_) return settle_flushed(kLastRecordNs, polled);
  if (now_ns - flushed_ns_ < kFlushIntervalNs) return;
  const auto flush_all = [&] { flush_runtime(); };
  // It would spoil a capture, which matters only if the program goes on.
  ending == Ending::recording ? (void)Generation::run_if_no_capture(flush_all)
                              : Generation::run_briefly(flush_all);
  if (flushed_serial_ == last_serial_ || !is_abort) return;
  // Any launch up to a stream's latest may be the one that runs.
  std::map<uint32_t, const Call*> latest;
  for (const auto& [id, call] : calls_) {
    if (!call.launch) continue;
    const Call*& known = latest[call.launch->call.stream];
    if (known == nullptr || known->serial < call.serial) known = &call;
  }
  for (const auto& [stream, call] : latest)
    polled.progress.push_back({stream, call->launch->position, Progress::pending});
}

void TimestampReader::abandon(Reason reason, PollResult& polled) {
  settle_older(UINT64_MAX, reason, polled);
  const std::lock_guard lock(mutex_);
  std::ranges::move(std::exchange(submitted_, {}), std::back_inserter(taken_));
  for (TimestampedReplay& replay : std::exchange(taken_, {})) {
    for (const Node& kernel : replay.kernels) {
      if (kernel.row != 0) polled.lost.push_back({kernel.row, reason});
    }
    --unread_;
  }
}

}  // namespace gtime
