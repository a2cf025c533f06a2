#pragma once

#include <deque>
#include <filesystem>
#include <span>
#include <string>

#include "record/schema/schema.hpp"

namespace gtime {

// Writes one process's timed launches to the run, in files that are called segments. Before it
// starts one, it removes the run's oldest, of whichever process, until the segments that all
// processes have open fit under --max-size. In a large job that would have every rank look at every
// file, so there each rank keeps to a share of its own.
class TimelineWriter {
 public:
  // `ranks` is the number of those that record.
  TimelineWriter(std::filesystem::path folder, std::string stem, uint64_t max_run_bytes,
                 uint32_t ranks = 1)
      : folder_(std::move(folder)),
        stem_(std::move(stem)),
        max_run_bytes_(max_run_bytes),
        ranks_(ranks) {}

  // Takes from the front of `entries` what it has written. Some remain if the totals alone fill
  // the cap, or if it throws std::system_error.
  void write(std::span<const TimelineEntry>& entries);

 private:
  // Both give the size that the next segment may reach; zero if there is no room for one.
  uint64_t make_room_in_run() const;
  uint64_t make_room_in_share();

  std::filesystem::path folder_;
  std::string stem_;
  uint64_t max_run_bytes_;
  uint32_t ranks_;
  uint64_t segments_ = 0;
  std::deque<std::filesystem::path> own_segments_;  // only with a share
  std::filesystem::path segment_;
  uint64_t room_bytes_ = 0;
};

}  // namespace gtime
