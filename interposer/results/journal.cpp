#include "results/journal.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <tuple>

#include "base/guards.hpp"
#include "record/codec/codec.hpp"
#include "results/row_tag.hpp"

namespace gtime {
namespace {

// MADV_POPULATE_WRITE of Linux 5.14, which the headers of glibc 2.28 predate.
constexpr int kPopulateWrite = 23;

// Gives pages to the first `bytes` of a part of the journal. Under strict overcommit a store could
// find none, and raise SIGBUS. The rest stays inaccessible, so that mlockall does not fill it in.
template <class Part>
bool back(Part& part, size_t bytes, size_t& backed_bytes) {
  if (bytes <= backed_bytes) return true;
  if (bytes > sizeof part) return false;
  const ErrnoCancelGuard guard;
  const size_t page_bytes = getpagesize();
  const size_t more_bytes = (bytes - backed_bytes + page_bytes - 1) / page_bytes * page_bytes;
  char* first = reinterpret_cast<char*>(&part) + backed_bytes;
  // Raised first, for the child of a signal handler that forks here.
  backed_bytes += more_bytes;
  if (mprotect(first, more_bytes, PROT_READ | PROT_WRITE) == 0 &&
      (madvise(first, more_bytes, kPopulateWrite) == 0 || (errno != EFAULT && errno != ENOMEM)))
    return true;
  backed_bytes -= more_bytes;
  return false;
}

}  // namespace

Journal::~Journal() {
  if (is_open()) munmap(memory_, sizeof *memory_);
}

void Journal::open(const CollectorAddress& collector, const std::filesystem::path& folder,
                   const ProcessInfo& process,
                   const std::function<void(JournalHeader&)>& describe) {
  const Descriptor connection = connect_to_collector(collector);
  if (!connection) return;
  // Sealed, so that nobody can truncate it under the program.
  const Descriptor file(memfd_create("gtime-journal", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file || ftruncate(file.get(), sizeof *memory_) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK) != 0)
    return;
  void* mapped = mmap(nullptr, sizeof *memory_, PROT_NONE, MAP_SHARED, file.get(), 0);
  if (mapped == MAP_FAILED) return;
  // A core dump would fill in all its pages.
  madvise(mapped, sizeof *memory_, MADV_DONTDUMP);
  memory_ = static_cast<JournalLayout*>(mapped);
  if (size_t backed = 0; back(memory_->header, sizeof(JournalHeader), backed)) {
    describe(memory_->header);
    add_frames(file_of(process));
    if (send_journal(connection, greeting_of(collector, process.run_id, folder), file)) return;
  }
  munmap(std::exchange(memory_, nullptr), sizeof *memory_);
}

void Journal::replace_memory() noexcept {
  if (!is_open()) return;
  // Not unmapped: a signal handler may have forked in the middle of a launch.
  const auto replace = [](void* first, size_t bytes, int protection) {
    if (bytes == 0) return;
    std::ignore = mmap(first, bytes, protection,
                       MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  };
  replace(memory_, sizeof *memory_, PROT_NONE);
  constexpr int kWritable = PROT_READ | PROT_WRITE;
  replace(&memory_->header, sizeof(JournalHeader), kWritable);
  replace(&memory_->frames, backed_frames_, kWritable);
  replace(&memory_->counters, backed_counters_, kWritable);
  replace(&memory_->readings, backed_readings_, kWritable);
}

LaunchCounts* Journal::add_counter(uint32_t row) {
  if (!is_open() || is_only_attached(row)) return nullptr;
  const std::lock_guard lock(mutex_);
  add_definitions();
  JournalHeader& header = memory_->header;
  const uint64_t count = header.counters;
  if (!back(memory_->counters, (count + 1) * sizeof(JournalCounter), backed_counters_)) {
    header.has_gap = true;
    return nullptr;
  }
  JournalCounter& counter = memory_->counters[count];
  counter.row = without_tag(row);
  header.counters = count + 1;
  return &counter.counts;
}

void Journal::add_readings(std::span<const TimedEntry> readings) {
  if (!is_open() || readings.empty()) return;
  const std::lock_guard lock(mutex_);
  // A kernel's resources come after its first launch.
  add_definitions();
  auto& ring = memory_->readings;
  uint64_t count = memory_->header.readings;
  const size_t used = std::min<uint64_t>(count + readings.size(), ring.size());
  const bool has_room = back(ring, used * sizeof(JournalReading), backed_readings_);
  for (TimedEntry timed : readings) {
    if (is_only_attached(timed.entry.row)) continue;
    const uint32_t row = timed.entry.row = without_tag(timed.entry.row);
    if (row >= readings_by_row_.size()) readings_by_row_.resize(row + 1);
    const uint64_t ordinal = readings_by_row_[row]++;
    if (!has_room) continue;
    ring[count % ring.size()] = {timed, ordinal};
    memory_->header.readings.store(++count, std::memory_order_release);
  }
}

void Journal::add_lower_bound(uint32_t row) {
  if (!is_open() || is_only_attached(row)) return;
  const std::lock_guard lock(mutex_);
  row = without_tag(row);
  if (!lower_bounds_.insert(row).second) return;
  add_definitions();
  std::string frame;
  append_record(frame, TotalsByRow{{row, RowTotals{.is_lower_bound = true}}});
  add_frames(frame);
}

void Journal::add_process(const ProcessInfo& process) {
  if (!is_open()) return;
  std::string frame;
  append_record(frame, process);
  const std::lock_guard lock(mutex_);
  add_frames(frame);
}

void Journal::add_calibration(uint32_t device, const Calibration& calibration) {
  if (!is_open()) return;
  const std::lock_guard lock(mutex_);
  if (!calibrated_devices_.insert(device).second) return;
  std::string frame;
  append_record(frame, ProcessStatus{.calibrations = {{device, calibration}}});
  add_frames(frame);
}

Definitions Journal::take_new_definitions() {
  const std::lock_guard lock(mutex_);
  add_definitions();
  return std::exchange(untaken_, {});
}

void Journal::add_definitions() {
  Definitions added = new_definitions_();
  if (added.empty()) return;
  std::string frames;
  if (is_open()) append_record(frames, added);
  untaken_.merge(std::move(added));
  if (is_open()) add_frames(frames);
}

void Journal::add_frames(std::string_view frames) {
  JournalHeader& header = memory_->header;
  const uint64_t used = header.frame_bytes;
  if (!back(memory_->frames, used + frames.size(), backed_frames_)) {
    header.has_gap = true;
    return;
  }
  std::memcpy(&memory_->frames[used], frames.data(), frames.size());
  header.frame_bytes = used + frames.size();
}

}  // namespace gtime
