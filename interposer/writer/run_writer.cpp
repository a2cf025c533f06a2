#include "writer/run_writer.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <utility>

#include "base/log.hpp"
#include "config/job.hpp"
#include "os/host.hpp"
#include "ranges/window.hpp"
#include "writer/join_run.hpp"
#include "writer/print_incident.hpp"

namespace gtime {
namespace {

using namespace std::chrono_literals;

constexpr auto kFirstWriteWait = 50ms;
// Lets a reader on another host tell a quiet process from a dead one.
constexpr auto kHeartbeatInterval = 2s;
constexpr int kShimThreads = 2;
// 4 MiB. So many are written without waiting for a long flush interval to end.
constexpr size_t kMaxUnwrittenEntries = size_t{1} << 16;

}  // namespace

RunWriter::RunWriter(const Startup& startup, ThreadBuffers& buffers, ResultBuffer& results,
                     WarningLog& warnings, const LaunchHistories& histories)
    : startup_(startup),
      buffers_(buffers),
      results_(results),
      warnings_(warnings),
      hang_detector_(histories, startup.settings.hang_after_ns) {
  const Job job = job_of(environ, host_name());
  info_ = {.run_id = startup.settings.run_id,
           .job = job_name(environ),
           .rank = job.rank,
           .started_unix_ns = unix_now_ns(),
           .started_monotonic_ns = monotonic_now_ns(),
           .settings = startup.settings.recorded,
           .gpu_variables = gpu_variables(environ),
           .job_key = job.key,
           .job_size = job.size,
           .flush_ns = startup.settings.flush_ns};
  // Until the run's manifest has been read.
  Window::set_paused(startup.settings.paused);
}

void RunWriter::start(Callbacks callbacks) {
  callbacks_ = std::move(callbacks);
  next_thread_check_ = next_heartbeat_ = std::chrono::steady_clock::now() + kCollectInterval;
  thread_.start(kThreadName, [this] { return pass(); });
  thread_.await_pass(std::chrono::steady_clock::now() + kFirstWriteWait);
}

void RunWriter::finish(Deadline deadline) {
  finished_ = true;
  thread_.await_pass(deadline);
}

void RunWriter::note_abort(Deadline deadline) {
  aborting_ = true;
  thread_.await_pass(deadline);
}

PollingThread::Sleep RunWriter::pass() {
  try {
    if (!totals_) open_run();
  } catch (const std::exception& error) {
    log_message(fmt::format("GTIME_OUTPUT: {}; the program runs untimed", error.what()));
    callbacks_.on_no_folder();
    return std::nullopt;
  }

  bool is_orphaned = false;
  try {
    const auto now = std::chrono::steady_clock::now();
    const auto is_due = [&](Deadline& next, std::chrono::nanoseconds interval) {
      if (now < next) return false;
      next = now + interval;
      return true;
    };
    // After pthread_exit in main, the shim's threads must not keep the process alive.
    is_orphaned =
        is_due(next_thread_check_, kHeartbeatInterval) && threads_outliving_main() == kShimThreads;
    if (is_orphaned) {
      callbacks_.on_orphaned();
      finished_ = true;
    }
    const bool finished = finished_;
    const bool aborting = aborting_;
    // At every pass, unless the interval was raised.
    const bool flush_due =
        is_due(next_flush_, std::chrono::nanoseconds(info_.flush_ns) - kCollectInterval);
    const bool heartbeat_due = flush_due && is_due(next_heartbeat_, kHeartbeatInterval);
    const bool pause_changed = flush_due && pauses_->follow();
    collect();
    const std::vector<Incident> changes = check_streams();

    const bool has_counts = !unwritten_.totals.empty() || !unwritten_.definitions.empty();
    const bool must_write = heartbeat_due || pause_changed || aborting || !changes.empty() ||
                            finished != unwritten_.status.finished || !has_written_info_ ||
                            (has_counts && (flush_due || finished));
    // Before the write, which a file system may hold up.
    if (!changes.empty()) {
      Definitions known = totals_->definitions();
      known.merge(unwritten_.definitions);
      for (const Incident& incident : changes)
        print_incident(incident, info_, known, unix_now_ns());
    }
    if (must_write || unwritten_entries_.size() >= kMaxUnwrittenEntries) {
      write_timeline();
      write_totals(finished, heartbeat_due);
    }
  } catch (const std::bad_alloc&) {
    log_message("out of memory; some launches are missing from the run");
  }
  sleep_ = std::min(sleep_ + sleep_ / 4 + 1ms, kCollectInterval);
  return is_orphaned ? std::nullopt : PollingThread::Sleep(sleep_);
}

void RunWriter::open_run() {
  info_.identity = this_process();
  info_.command = startup_.command.words(startup_.settings.keep_arguments);
  const std::filesystem::path folder = join_run(startup_, info_);
  const std::string stem = process_file_stem(info_.identity);
  pauses_.emplace(folder);
  uint32_t ranks = 0;
  for (int32_t rank = 0; rank < info_.job_size; ++rank)
    ranks += startup_.settings.records_rank(rank) ? 1 : 0;
  timeline_.emplace(folder, stem, startup_.settings.max_size_bytes, ranks);
  totals_.emplace(folder / (stem + std::string(kTotalsSuffix)));
}

void RunWriter::collect() {
  // In this order, every timed launch has been counted and every counted row has been defined.
  ResultBuffer::Batch batch = results_.take();
  const int64_t now_s = unix_now_ns() / std::nano::den;
  for (ThreadBuffer* buffer = buffers_.first(); buffer != nullptr; buffer = buffer->next()) {
    buffer->collect(batch.totals, now_s);
  }
  Definitions added = callbacks_.take_new_definitions();

  activity_.add(added, batch.timeline);
  // A library that matters is one that brought a new kernel.
  libraries_stale_ = libraries_stale_ || !added.kernels.empty();
  unwritten_.definitions.merge(std::move(added));
  add_totals(unwritten_.totals, std::move(batch.totals));
  std::ranges::copy_if(
      batch.timeline, std::back_inserter(unwritten_entries_),
      [&](const auto& entry) { return entry.duration_ns >= startup_.settings.min_kernel_ns; });
  std::ranges::move(batch.faults, std::back_inserter(faults_));
  ProcessStatus& status = unwritten_.status;
  status.timeline_dropped += batch.timeline_dropped;
  status.calibrations = std::move(batch.calibrations);
  status.overhead = batch.overhead;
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

template <class Write>
void RunWriter::attempt(const Write& write) {
  try {
    write();
  } catch (const std::system_error& error) {
    if (!std::exchange(write_failed_, true)) {
      warnings_.warn(fmt::format("{}; gtime keeps the totals and goes on trying", error.what()));
    }
  }
}

void RunWriter::write_timeline() {
  std::span<const TimelineEntry> left = unwritten_entries_;
  attempt([&] { timeline_->write(left); });
  unwritten_.status.timeline_dropped += left.size();
  unwritten_entries_ = decltype(unwritten_entries_)();
}

void RunWriter::write_totals(bool finished, bool heartbeat_due) {
  if (!std::exchange(has_written_info_, true)) unwritten_.info = info_;
  if (libraries_stale_ && (heartbeat_due || finished)) {
    info_.libraries = loaded_gpu_libraries();
    unwritten_.info = info_;
    libraries_stale_ = false;
  }
  ProcessStatus& status = unwritten_.status;
  status.finished = finished;
  status.at_unix_ns = unix_now_ns();
  status.warnings = warnings_.all();
  status.activities = activity_.activities();
  status.profiler_starts = Window::profiler_starts();
  status.paused = Window::is_paused();
  status.incidents = hang_detector_.incidents();
  attempt([&] { totals_->write(std::exchange(unwritten_, {.status = status})); });
}

}  // namespace gtime
