#include "attached/attached_run.hpp"

#include "record/codec/codec.hpp"
#include "results/row_tag.hpp"

namespace gtime {

AttachedRun::AttachedRun(uint32_t number, const Settings& settings, ProcessInfo process,
                         Definitions known, const ProcessStatus& before)
    : number_(number),
      min_kernel_ns_(settings.min_kernel_ns),
      from_ns_(process.started_monotonic_ns),
      from_unix_ns_(process.started_unix_ns),
      overhead_before_(before.overhead),
      process_(std::move(process)),
      definitions_(std::move(known)) {
  activity_.add(definitions_, {});
}

void AttachedRun::add(const Definitions& added, const ResultBuffer::Batch& batch) {
  definitions_.merge(added);
  for (const auto& [row, totals] : batch.totals) {
    if (recording_of(row) != number_) continue;
    totals_[without_tag(row)].merge(totals);
    launches_ += totals.launches;
    settled_ += totals.settled();
  }
  std::vector<TimelineEntry> entries;
  for (const TimelineEntry& entry : batch.timeline) {
    if (recording_of(entry.row) == number_)
      entries.emplace_back(entry).row = without_tag(entry.row);
  }
  activity_.add(added, entries);
  std::ranges::copy_if(entries, std::back_inserter(timeline_),
                       [&](const auto& entry) { return entry.duration_ns >= min_kernel_ns_; });
  timeline_dropped_ += batch.timeline_dropped;
  for (const HostCall& call : batch.calls) {
    const bool is_within = call.start_ns >= from_ns_ && call.start_ns < until_ns_;
    if (is_launch(call.kind) ? recording_of(call.id) != number_ : !is_within) continue;
    calls_.emplace_back(call).id = without_tag(call.id);
    call_totals_.add(call);
  }
}

std::string AttachedRun::message(const ProcessStatus& now) const {
  ProcessStatus status = now;
  status.timeline_dropped = timeline_dropped_;
  status.activities = activity_.activities();
  status.warnings.insert(status.warnings.end(), warnings_.begin(), warnings_.end());
  for (const auto part : {&Overhead::cost_ns, &Overhead::active_ns, &Overhead::overlap_ns})
    status.overhead.*part -= std::min(status.overhead.*part, overhead_before_.*part);
  std::erase_if(status.incidents, [&](const Incident& incident) {
    return incident.ended_unix_ns != 0 && incident.ended_unix_ns < from_unix_ns_;
  });

  std::string frames = file_header();
  if (process_) append_record(frames, *process_);
  append_record(frames, definitions_);
  append_record(frames, totals_);
  append_record(frames, call_totals_);
  append_record(frames, std::span<const TimelineEntry>(timeline_));
  append_record(frames, std::span<const HostCall>(calls_));
  append_record(frames, status);
  return frames;
}

void AttachedRun::note_sent() {
  process_.reset();
  definitions_ = {};
  totals_ = {};
  call_totals_ = {};
  timeline_.clear();
  calls_.clear();
}

void AttachedRun::drop_single_launches() {
  timeline_dropped_ += timeline_.size();
  timeline_.clear();
  if (calls_.empty()) return;
  calls_.front().become_untraced_until(calls_.back());
  calls_.resize(1);
}

}  // namespace gtime
