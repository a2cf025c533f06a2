#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "record/journal/handover.hpp"
#include "record/journal/layout.hpp"

namespace gtime {

// Keeps this process's counts, definitions and latest readings in memory that the collector of
// gtime-run also holds, so that they survive any end of the process. Without a collector it only
// passes the definitions on. Thread-safe once it is open.
class Journal {
 public:
  // `new_definitions` gives those that it has not given before.
  explicit Journal(std::function<Definitions()> new_definitions)
      : new_definitions_(std::move(new_definitions)) {}
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  // Opens descriptors for a moment. `describe` fills in the header's settings.
  void open(const CollectorAddress& collector, const std::filesystem::path& folder,
            const ProcessInfo& process, const std::function<void(JournalHeader&)>& describe);
  bool is_open() const { return memory_ != nullptr; }
  // In the child of a fork, which must neither count here nor make its parent seem alive.
  void replace_memory() noexcept;

  // Its flags may be set in a signal handler, and whether or not the journal is open.
  JournalHeader& header() { return is_open() ? memory_->header : own_header_; }

  // Counts that last as long as the journal, for a row that is defined. Null if there is no room,
  // or its launches are only for gtime attach.
  LaunchCounts* add_counter(uint32_t row);
  void add_readings(std::span<const TimedEntry> readings);
  void add_lower_bound(uint32_t row);
  // Replaces the description that open() was given.
  void add_process(const ProcessInfo& process);
  // Only a device's first is kept.
  void add_calibration(uint32_t device, const Calibration& calibration);

  // For the write thread: those since its last call.
  Definitions take_new_definitions();

 private:
  // These need the lock.
  void add_definitions();
  void add_frames(std::string_view frames);

  std::function<Definitions()> new_definitions_;
  JournalLayout* memory_ = nullptr;
  JournalHeader own_header_;

  std::mutex mutex_;
  Definitions untaken_;
  std::vector<uint64_t> readings_by_row_;
  std::set<uint32_t> calibrated_devices_;
  std::set<uint32_t> lower_bounds_;
  // The bytes of each part that have pages.
  size_t backed_frames_ = 0;
  size_t backed_counters_ = 0;
  size_t backed_readings_ = 0;
};

}  // namespace gtime
