#include "writer/run_files.hpp"

#include <unistd.h>

#include "base/log.hpp"
#include "os/host.hpp"
#include "writer/join_run.hpp"

namespace gtime {

RunFiles::RunFiles(const Startup& startup, Journal& journal, FileThread& thread)
    : startup_(startup),
      journal_(journal),
      thread_(thread),
      process_(describe_process(startup.settings)),
      folder_(startup.folder) {
  const Settings& settings = startup.settings;
  for (int32_t rank = 0; rank < process_.job_size; ++rank)
    ranks_ += settings.records_rank(rank) ? 1 : 0;
  thread_.run([&] {
    process_.identity = this_process();
    stem_ = process_file_stem(process_.identity);
    if (startup.collector.empty()) return;
    journal.open(CollectorAddress::parse(startup.collector), folder_, process_,
                 [&](JournalHeader& header) {
                   stem_.copy(header.stem.data(), header.stem.size() - 1);
                   header.max_run_bytes = settings.max_size_bytes;
                   header.min_kernel_ns = settings.min_kernel_ns;
                   header.ranks = ranks_;
                 });
  });
}

// Not in the constructor, for which a launch waits: it looks for the paths in the command line.
void RunFiles::read_command() {
  // There may have been no descriptor for that.
  if (process_.identity.start_ticks == 0) process_.identity = this_process();
  if (!process_.command.empty()) return;
  process_.command = startup_.command.words(startup_.settings.keep_arguments);
  journal_.add_process(process_);
}

void RunFiles::open() {
  if (is_open()) return;
  JoinedRun joined;
  thread_.run([&] {
    read_command();
    joined = join_run(startup_, process_);
  });
  if (!joined.message.empty()) log_message(joined.message);
  folder_ = joined.folder;
  pauses_.emplace(folder_);
  timeline_.emplace(folder_, stem_, startup_.settings.max_size_bytes, ranks_);
  totals_.emplace(totals_path(folder_, stem_));
}

void RunFiles::write_totals(TotalsWriter::Update update, bool lists_libraries) {
  thread_.run([&] {
    if (lists_libraries) process_.libraries = loaded_gpu_libraries();
    if (!std::exchange(has_written_process_, true) || lists_libraries) update.info = process_;
    totals_->write(std::move(update));
  });
}

void RunFiles::write_timeline(std::span<const TimelineEntry>& entries,
                              std::span<const HostCall>& calls) {
  thread_.run([&] {
    timeline_->make_room_for_totals(totals_->size_bytes());
    timeline_->write(entries);
    timeline_->write(calls);
  });
}

bool RunFiles::follow_pauses() {
  bool has_switched = false;
  if (is_open()) thread_.run([&] { has_switched = pauses_->follow(); });
  return has_switched;
}

void RunFiles::set_failure(Failure failure) {
  journal_.header().failure = failure;
  const std::filesystem::path file =
      failure.error != 0 ? failure_file(folder_, stem_, process_.run_id, failure) : "";
  if (file == failure_file_) return;
  std::error_code ignored;
  if (!file.empty() && !is_open()) std::filesystem::create_directories(folder_, ignored);
  if (!file.empty() && !create_failure_file(file)) return;
  if (!failure_file_.empty()) unlink(failure_file_.c_str());
  failure_file_ = file;
}

void RunFiles::note_no_threads(int error) {
  thread_.run([&] { read_command(); });
  set_failure({Failure::Step::start_threads, error});
}

}  // namespace gtime
