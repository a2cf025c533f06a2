#include "record/journal/recovery.hpp"

#include <algorithm>
#include <cstring>

#include "os/host.hpp"
#include "record/folder/reader.hpp"
#include "record/folder/run_folder.hpp"
#include "record/folder/timeline_writer.hpp"
#include "record/folder/totals_writer.hpp"
#include "record/schema/activity_meter.hpp"

namespace gtime {
namespace {

namespace fs = std::filesystem;

// Sorts after the process's own.
constexpr uint64_t kFirstSegment = 90'000'000;

// A stray store of the program's may have reached the journal, so no count in it is trusted.
template <class Items>
auto used_part(const Items& items, uint64_t count) {
  return std::span(items.data(), std::min<uint64_t>(count, items.size()));
}

void read_journal_frames(const JournalLayout& journal, TotalsWriter::Update& update) {
  const auto bytes = used_part(journal.frames, journal.header.frame_bytes);
  const bool has_process = update.info.has_value();
  const auto visit = [&](FrameKind kind, std::string_view payload) {
    if (kind == FrameKind::process && !has_process) update.info = decode<ProcessInfo>(payload);
    if (kind == FrameKind::definitions) update.definitions.merge(decode<Definitions>(payload));
    if (kind == FrameKind::totals) {
      for (const auto& [row, marked] : decode_totals(payload, {}))
        update.totals[row].is_lower_bound = true;
    }
    if (kind == FrameKind::status)
      update.status.calibrations.merge(decode<ProcessStatus>(payload).calibrations);
  };
  if (read_frames({bytes.data(), bytes.size()}, visit).damaged || !update.info)
    throw std::runtime_error("its journal is damaged");
}

// Both the journal and the totals count from the start of the process.
void add_counts(const JournalLayout& journal, TotalsByRow& totals, uint64_t now_s) {
  std::map<uint32_t, std::array<uint64_t, LaunchCounts::kSize>> sums;
  for (const JournalCounter& counter : used_part(journal.counters, journal.header.counters)) {
    auto& sum = sums[counter.row];
    for (size_t i = 0; i < sum.size(); ++i) sum[i] += counter.counts.values[i];
  }
  for (const auto& [id, sum] : sums) {
    uint64_t launches = 0;
    for (size_t i = 0; i <= LaunchCounts::kSubmitted; ++i) launches += sum[i];
    if (launches == 0) continue;
    RowTotals& row = totals[id];
    const auto raise = [&](size_t index, uint64_t written, uint64_t counted) {
      if (counted > written) LaunchCounts::add_to(row, index, counted - written, now_s);
    };
    for (size_t i = 0; i < kReasonCount; ++i) raise(i, row.untimed.counts[i], sum[i]);
    raise(LaunchCounts::kSubmitted, row.launches, launches);
    raise(LaunchCounts::kProgrammatic, row.programmatic, sum[LaunchCounts::kProgrammatic]);
    raise(LaunchCounts::kBytes, row.bytes, sum[LaunchCounts::kBytes]);
  }
}

// Returns the readings that the totals lacked.
std::vector<TimelineEntry> add_readings(const JournalLayout& journal, TotalsWriter::Update& update,
                                        uint64_t now_s) {
  // A kernel within a graph is estimated from whole samples, which the journal does not have.
  std::map<uint32_t, uint64_t> written;
  for (const Row& row : update.definitions.rows) {
    const auto totals = update.totals.find(row.id);
    if (row.graph == 0 && totals != update.totals.end())
      written[row.id] = totals->second.times.count;
  }
  // The oldest place may have been half overwritten.
  const uint64_t end = journal.header.readings;
  std::vector<TimelineEntry> entries;
  for (uint64_t at = end - std::min<uint64_t>(end, journal.readings.size() - 1); at < end; ++at) {
    const auto& [timed, ordinal] = journal.readings[at % journal.readings.size()];
    const auto row = written.find(timed.entry.row);
    if (row == written.end() || ordinal < row->second ||
        static_cast<size_t>(timed.method) >= kMethodCount)
      continue;
    RowTotals& totals = update.totals[row->first];
    if (totals.settled() >= totals.launches) continue;
    timed.add_to(totals, now_s);
    entries.push_back(timed.entry);
  }
  return entries;
}

void add_activity(std::span<const TimelineEntry> entries, TotalsWriter::Update& update) {
  ActivityMeter meter;
  meter.add(update.definitions, entries);
  for (const auto& [device, later] : meter.activities()) {
    const auto [known, is_new] = update.status.activities.try_emplace(device, later);
    if (!is_new) known->second.append(later);
  }
}

void write_files(const JournalLayout& journal, const fs::path& folder, const std::string& stem) {
  const JournalHeader& header = journal.header;
  const fs::path file = totals_path(folder, stem);
  TotalsWriter::Update update;
  if (fs::exists(file)) {
    ProcessRecord written = read_process(file);
    // A new file would hide what is lost.
    if (written.health.damaged || header.has_gap) return;
    update = {.info = std::move(written.info),
              .totals = std::move(written.totals),
              .status = std::move(written.status),
              .calls = std::move(written.call_totals)};
  }
  if (header.has_gap) throw std::runtime_error("it ended before its first write");
  read_journal_frames(journal, update);
  update.status.at_unix_ns = unix_now_ns();
  update.status.finished = header.has_exited;
  update.status.recovered = true;

  const uint64_t now_s = update.status.at_unix_ns / std::nano::den;
  add_counts(journal, update.totals, now_s);
  std::vector<TimelineEntry> entries = add_readings(journal, update, now_s);
  add_activity(entries, update);
  TotalsWriter totals(file);
  totals.write(std::move(update));

  std::erase_if(entries,
                [&](const auto& entry) { return entry.duration_ns < header.min_kernel_ns; });
  std::span<const TimelineEntry> unwritten = entries;
  TimelineWriter timeline(folder, stem, header.max_run_bytes, header.ranks, kFirstSegment);
  timeline.make_room_for_totals(totals.size_bytes());
  timeline.write(unwritten);
}

}  // namespace

void recover_process(const JournalLayout& journal, const fs::path& folder,
                     const std::string& run_id) {
  const JournalHeader& header = journal.header;
  const std::string stem(header.stem.data(), strnlen(header.stem.data(), header.stem.size()));
  const Failure failure = header.failure;
  // Of two threads that launch first at the same moment, one drops its journal unused.
  const bool is_unused = header.counters == 0 && failure.error == 0 && !header.has_gap;
  // After a chroot, the folder's path leads the process somewhere else.
  const bool is_written = header.is_written && fs::exists(totals_path(folder, stem));
  if (is_written || is_unused || stem.find('/') != std::string::npos ||
      await_manifest(folder).info.value_or(RunInfo()).id != run_id)
    return;
  const auto report_missing = [&](const std::string& cause) {
    add_to_manifest(folder, run_id, MissingProcess{pid_in_name(stem), cause});
  };
  if (failure.error != 0 && !create_failure_file(failure_file(folder, stem, run_id, failure)))
    report_missing(failure_text(failure));
  try {
    write_files(journal, folder, stem);
  } catch (const std::runtime_error& error) {
    if (failure.error == 0) report_missing(error.what());
  }
}

}  // namespace gtime
