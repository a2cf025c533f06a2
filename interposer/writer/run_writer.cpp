#include "writer/run_writer.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>

#include <utility>

#include "base/log.hpp"
#include "os/host.hpp"
#include "ranges/window.hpp"
#include "results/row_tag.hpp"
#include "startup/attachment.hpp"
#include "writer/print_incident.hpp"

namespace gtime {
namespace {

using namespace std::chrono_literals;

constexpr auto kFirstWriteWait = 50ms;
// Lets a reader on another host tell a quiet process from a dead one.
constexpr auto kHeartbeatInterval = 2s;
// 4 MiB. So many are written without waiting for a long flush interval to end.
constexpr size_t kMaxUnwrittenEntries = size_t{1} << 16;
// 2 MiB. Past it the older ones go, so that a sampled run writes no more often for them.
constexpr size_t kMaxUnwrittenCalls = size_t{1} << 16;

bool is_due(Deadline& next, std::chrono::nanoseconds interval) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next) return false;
  next = now + interval;
  return true;
}

}  // namespace

RunWriter::RunWriter(const Startup& startup, bool has_own_run, Journal& journal,
                     ThreadBuffers& buffers, ResultBuffer& results, WarningLog& warnings,
                     const LaunchHistories& histories)
    : startup_(startup),
      journal_(journal),
      buffers_(buffers),
      results_(results),
      warnings_(warnings),
      hang_detector_(histories, startup.settings.hang_after_ns),
      attach_(file_thread_, has_own_run) {
  if (has_own_run) files_.emplace(startup, journal, file_thread_);
  // A filter may kill the process for making a memfd, unless it has let the journal pass.
  if (journal.is_open() || prctl(PR_GET_SECCOMP) == 0) attach_.open_soon();
  // Until the run's manifest has been read.
  Window::set_paused(startup.settings.paused || !has_own_run);
}

void RunWriter::start(Callbacks callbacks) {
  callbacks_ = std::move(callbacks);
  const auto use_settings = [this](const Settings& settings) {
    hang_detector_.set_hang_after(settings.hang_after_ns);
    callbacks_.use_settings(settings);
  };
  attach_.start({use_settings, callbacks_.await_drain_pass, callbacks_.set_ending,
                 [this] { return all_definitions(); }, [this] { return status(); }});
  next_thread_check_ = next_heartbeat_ = std::chrono::steady_clock::now() + kCollectInterval;
  thread_.start("gtime-write", [this] { return pass(); });
  thread_.await_pass(std::chrono::steady_clock::now() + kFirstWriteWait);
}

void RunWriter::note_no_threads(int error) {
  if (files_) files_->note_no_threads(error);
  // Nothing else would end it after pthread_exit in main.
  file_thread_.stop();
}

void RunWriter::invite_attach() {
  attach_.note_invited();
  thread_.await_pass(std::chrono::steady_clock::now() + kFirstWriteWait);
}

void RunWriter::finish(Deadline deadline) {
  journal_.header().has_exited = true;
  finished_ = true;
  thread_.await_pass(deadline);
}

void RunWriter::resume() {
  finished_ = false;
  journal_.header().has_exited = false;
  journal_.header().is_written = false;
}

void RunWriter::note_gap(const char* warning) {
  gap_warning_ = warning;
  journal_.header().has_gap = true;
  is_write_wanted_ = true;
  wake();
}

void RunWriter::write_soon() {
  const bool is_interval_raised =
      std::chrono::nanoseconds(startup_.settings.flush_ns) > kCollectInterval;
  if (!files_ || journal_.is_open() || is_interval_raised || !early_writes_.try_take()) return;
  is_write_wanted_ = true;
  wake();
}

void RunWriter::note_abort(Deadline deadline) {
  aborting_ = true;
  thread_.await_pass(deadline);
}

template <class Write>
int RunWriter::attempt(const Write& write) {
  try {
    write();
    return 0;
  } catch (const std::system_error& error) {
    if (!std::exchange(has_warned_, true))
      warnings_.warn(fmt::format("{}; gtime keeps the totals and goes on trying", error.what()));
    return error.code().value();
  }
}

bool RunWriter::open_run() {
  try {
    open_error_ = attempt([&] { files_->open(); });
    return true;
  } catch (const std::exception& error) {
    log_message(fmt::format("GTIME_OUTPUT: {}; the program runs untimed", error.what()));
    journal_.header().has_gap = true;
    callbacks_.on_no_folder();
    return false;
  }
}

bool RunWriter::is_orphaned() {
  std::optional<int> threads;
  file_thread_.run([&] { threads = threads_outliving_main(); });
  return threads == callbacks_.count_threads() + (file_thread_.is_running() ? 1 : 0);
}

PollingThread::Sleep RunWriter::pass() {
  if (files_ && !open_run()) {
    file_thread_.stop();
    return std::nullopt;
  }
  bool is_last = false;
  try {
    is_last = is_due(next_thread_check_, kHeartbeatInterval) && is_orphaned();
    if (is_last) {
      callbacks_.on_orphaned();
      finished_ = true;
    }
    const bool process_ends = finished_;
    const bool finished = process_ends && gap_warning_ == nullptr;
    const bool aborting = aborting_;
    const bool is_write_wanted = is_write_wanted_.exchange(false);
    collect();
    const std::vector<Incident> changes = check_streams();
    if (attach_.serve(process_ends)) sleep_ = 0ms;
    if (files_) write_if_due(finished, aborting || is_write_wanted, changes);
  } catch (const std::bad_alloc&) {
    constexpr const char* kWarning = "out of memory; some launches are missing from the run";
    if (gap_warning_ == nullptr) {
      log_message(kWarning);
      note_gap(kWarning);
    }
  }
  if (is_last) file_thread_.stop();
  sleep_ = std::min(sleep_ + sleep_ / 4 + 1ms, kCollectInterval);
  return is_last ? std::nullopt : PollingThread::Sleep(sleep_);
}

void RunWriter::write_if_due(bool finished, bool is_wanted, const std::vector<Incident>& changes) {
  // Before the files are touched, which a file system may hold up.
  if (!changes.empty()) {
    const Definitions known = all_definitions();
    for (const Incident& incident : changes)
      print_incident(incident, files_->process(), known, unix_now_ns());
  }
  // At every pass, unless the interval was raised.
  const bool flush_due =
      is_due(next_flush_, std::chrono::nanoseconds(startup_.settings.flush_ns) - kCollectInterval);
  const bool heartbeat_due = flush_due && is_due(next_heartbeat_, kHeartbeatInterval);
  const bool pause_changed = flush_due && files_->follow_pauses();
  const bool has_counts = !unwritten_.totals.empty() || !unwritten_.definitions.empty();
  const bool must_write = heartbeat_due || pause_changed || is_wanted || !changes.empty() ||
                          finished != unwritten_.status.finished ||
                          ((has_counts || is_behind_) && (flush_due || finished));
  if (must_write || unwritten_entries_.size() >= kMaxUnwrittenEntries)
    write(finished, heartbeat_due);
}

Definitions RunWriter::all_definitions() const {
  Definitions known = files_ ? files_->definitions() : Definitions();
  known.merge(unwritten_.definitions);
  return known;
}

void RunWriter::collect() {
  // In this order, every timed launch has been counted and every counted row has been defined.
  ResultBuffer::Batch batch = results_.take();
  const int64_t now_s = unix_now_ns() / std::nano::den;
  for (ThreadBuffer* buffer = buffers_.first(); buffer != nullptr; buffer = buffer->next()) {
    buffer->collect(batch.totals, now_s);
  }
  Definitions added = journal_.take_new_definitions();
  callbacks_.warn_of_limits();

  attach_.add(added, batch);
  if (files_ && Attachment::changes > 0) {
    keep_own_part(batch, now_s);
    Definitions more = journal_.take_new_definitions();
    attach_.add(more, {});
    added.merge(std::move(more));
  }
  std::ranges::move(batch.faults, std::back_inserter(faults_));
  ProcessStatus& status = unwritten_.status;
  status.timeline_dropped += batch.timeline_dropped;
  status.calibrations = std::move(batch.calibrations);
  status.overhead = batch.overhead;
  if (files_) {
    activity_.add(added, batch.timeline);
    // A library that matters is one that brought a new kernel.
    libraries_stale_ = libraries_stale_ || !added.kernels.empty();
    add_totals(unwritten_.totals, std::move(batch.totals));
    std::ranges::copy_if(
        batch.timeline, std::back_inserter(unwritten_entries_),
        [&](const auto& entry) { return entry.duration_ns >= startup_.settings.min_kernel_ns; });
    unwritten_.calls.merge(batch.call_totals);
    keep_calls(batch.calls);
  }
  unwritten_.definitions.merge(std::move(added));
}

void RunWriter::keep_own_part(ResultBuffer::Batch& batch, int64_t now_s) {
  bool has_left_out = false;
  // The tagged ones come last.
  while (!batch.totals.empty() && tag_of(batch.totals.rbegin()->first) != 0) {
    const auto tagged = batch.totals.extract(std::prev(batch.totals.end()));
    const uint32_t row = without_tag(tagged.key());
    if (!is_only_attached(tagged.key())) {
      batch.totals[row].merge(tagged.mapped());
      continue;
    }
    // Counted as a launching thread would have, and so in the journal too.
    if (left_out_ == nullptr) left_out_ = &buffers_.acquire();
    const bool was_paused = (tag_of(tagged.key()) & kOwnRunIsPaused) != 0;
    const auto reason = static_cast<size_t>(was_paused ? Reason::paused : Reason::outside_window);
    increment(left_out_->counter(callbacks_.excluded_row(row)).values[reason],
              tagged.mapped().launches);
    has_left_out = true;
  }
  if (has_left_out) left_out_->collect(batch.totals, now_s);
  std::erase_if(batch.timeline, [](const auto& entry) { return is_only_attached(entry.row); });
  for (TimelineEntry& entry : batch.timeline) entry.row = without_tag(entry.row);
  std::erase_if(batch.calls, [](const HostCall& call) { return is_only_attached(call.id); });
  for (HostCall& call : batch.calls) call.id = without_tag(call.id);
  // The host's other calls have no tag.
  if (attach_.is_recording() &&
      !Window::now(startup_.settings, startup_.run_started_unix_ns, Window::is_paused()).is_open) {
    std::erase_if(batch.calls, [](const HostCall& call) {
      return !is_launch(call.kind) && call.kind != CallKind::untraced;
    });
    batch.call_totals = {};
  }
}

ProcessStatus RunWriter::status() const {
  ProcessStatus status = unwritten_.status;
  status.at_unix_ns = unix_now_ns();
  status.warnings = warnings_.all();
  if (const char* warning = gap_warning_) status.warnings.emplace_back(warning);
  status.profiler_starts = Window::profiler_starts();
  status.paused = Window::is_paused();
  status.incidents = hang_detector_.incidents();
  return status;
}

void RunWriter::keep_calls(std::span<const HostCall> calls) {
  std::vector<HostCall>& kept = unwritten_calls_;
  if (kept.size() > 1 && kept.size() + calls.size() > kMaxUnwrittenCalls) {
    const auto last_dropped = kept.begin() + std::ssize(kept) / 2;
    kept.front().become_untraced_until(*last_dropped);
    kept.erase(kept.begin() + 1, last_dropped + 1);
  }
  kept.insert(kept.end(), calls.begin(), calls.end());
}

std::vector<Incident> RunWriter::check_streams() {
  const int64_t now_ns = unix_now_ns();
  std::vector<Incident> changes;
  const auto add = [&](std::vector<Incident> more) {
    std::ranges::move(more, std::back_inserter(changes));
  };
  for (const Fault& fault : std::exchange(faults_, {}))
    add(hang_detector_.note_fault(fault, now_ns));
  if (aborting_.exchange(false)) add(hang_detector_.note_abort(now_ns));
  add(hang_detector_.check_streams({now_ns, monotonic_now_ns(), callbacks_.current_drain_pass()}));
  // A kernel that came after collect() has no name yet.
  if (!changes.empty()) collect();
  return changes;
}

void RunWriter::write(bool finished, bool heartbeat_due) {
  const int error =
      files_->is_open() ? attempt([&] { write_totals(finished, heartbeat_due); }) : open_error_;
  is_behind_ = error != 0;
  files_->set_failure({Failure::Step::write, error});
  // The timeline comes second, since the collector adds to it whatever the totals lack.
  std::span<const TimelineEntry> left = unwritten_entries_;
  std::span<const HostCall> calls_left = unwritten_calls_;
  if (!is_behind_) attempt([&] { files_->write_timeline(left, calls_left); });
  unwritten_calls_ = std::vector(calls_left.begin(), calls_left.end());
  if (!is_behind_ || left.size() >= kMaxUnwrittenEntries) {
    const bool has_dropped = !left.empty();
    unwritten_.status.timeline_dropped += left.size();
    unwritten_entries_ = decltype(unwritten_entries_)();
    // No later status may come to say so.
    if (has_dropped && finished && !is_behind_) return write(finished, false);
  }
  // In this order, so that a resume() at the same moment wins.
  journal_.header().is_written = finished && !is_behind_;
  if (!finished_) journal_.header().is_written = false;
}

void RunWriter::write_totals(bool finished, bool heartbeat_due) {
  const bool lists_libraries = libraries_stale_ && (heartbeat_due || finished);
  if (lists_libraries) libraries_stale_ = false;
  ProcessStatus& status = unwritten_.status = this->status();
  status.finished = finished;
  status.activities = activity_.activities();
  files_->write_totals(std::exchange(unwritten_, {.status = status}), lists_libraries);
}

}  // namespace gtime
