#include "attach/process_files.hpp"

#include <fmt/format.h>

#include <utility>

#include "inject/remote_process.hpp"
#include "os/host.hpp"

namespace gtime::attach {

ProcessFiles::ProcessFiles(const OpenRun& run, const Settings& settings, pid_t pid)
    : run_(run),
      settings_(settings),
      identity_(other_process(pid)),
      stem_(process_file_stem(identity_)),
      totals_(totals_path(run.slot.folder, stem_)),
      timeline_(run.slot.folder, stem_, settings.max_size_bytes) {}

void ProcessFiles::take_process(ProcessInfo process) {
  process.run_id = run_.info.id;
  process.identity = identity_;
  process.flush_ns = settings_.flush_ns;
  // The job's other ranks are not missing: nobody has asked for them.
  process.job_key.clear();
  process.job_size = 0;
  unwritten_.info = std::move(process);
}

// A container's files can be read for as long as the process lives.
void ProcessFiles::take_definitions(Definitions definitions) {
  for (Module& module : definitions.modules) {
    const std::string there = (inject::live_folder(identity_.pid) / "root").native() + module.path;
    std::error_code error;
    if (!std::filesystem::equivalent(module.path, there, error) &&
        std::filesystem::exists(there, error))
      module.path = there;
  }
  unwritten_.definitions.merge(std::move(definitions));
}

void ProcessFiles::add(std::string_view message) {
  const auto append = [](auto& list, const auto& more) {
    list.insert(list.end(), more.begin(), more.end());
  };
  read_frames(message, [&](FrameKind kind, std::string_view payload) {
    if (kind == FrameKind::process) take_process(decode<ProcessInfo>(payload));
    if (kind == FrameKind::definitions) take_definitions(decode<Definitions>(payload));
    if (kind == FrameKind::totals) add_totals(unwritten_.totals, decode_totals(payload, {}));
    if (kind == FrameKind::call_totals) unwritten_.calls.merge(decode<CallTotals>(payload));
    if (kind == FrameKind::timeline) append(entries_, decode_timeline(payload));
    if (kind == FrameKind::calls) append(calls_, decode_calls(payload));
    if (kind == FrameKind::status) unwritten_.status = decode<ProcessStatus>(payload);
  });
  has_launched_ = has_launched_ || !unwritten_.totals.empty();
  has_news_ = true;
}

void ProcessFiles::give_up() {
  unwritten_.status.finished = has_news_ = true;
  unwritten_.status.warnings.push_back(fmt::format(
      "process {} gave no last answer, so its final launches may be missing", identity_.pid));
}

void ProcessFiles::write_if_due(bool is_last) {
  // So many are written without waiting for a long flush interval to end.
  constexpr size_t kMaxUnwritten = size_t{1} << 16;
  const auto now = std::chrono::steady_clock::now();
  if (!has_launched_ && calls_.size() > kMaxUnwritten) calls_.clear();
  const bool is_due =
      is_last || now >= next_write_ || entries_.size() + calls_.size() > kMaxUnwritten;
  // A warning may say why no launch was seen.
  const bool has_content = has_launched_ || (is_last && !status().warnings.empty());
  if (!has_content || !has_news_ || !is_due) return;
  next_write_ = now + std::chrono::nanoseconds(settings_.flush_ns) / 2;

  const std::vector<TimelineEntry> entries = std::exchange(entries_, {});
  const std::vector<HostCall> calls = std::exchange(calls_, {});
  std::span<const TimelineEntry> entries_left = entries;
  std::span<const HostCall> calls_left = calls;
  const auto write_totals = [&] {
    TotalsWriter::Update update = std::exchange(unwritten_, {.status = unwritten_.status});
    update.status.timeline_dropped += timeline_dropped_;
    totals_.write(std::move(update));
  };
  try {
    write_totals();
    timeline_.make_room_for_totals(totals_.size_bytes());
    timeline_.write(entries_left);
    timeline_.write(calls_left);
  } catch (const std::system_error&) {
    timeline_dropped_ += entries_left.size();
    throw;
  }
  has_news_ = false;
  timeline_dropped_ += entries_left.size();
  if (!entries_left.empty()) write_totals();
}

}  // namespace gtime::attach
