#pragma once

#include <deque>
#include <filesystem>
#include <span>
#include <string>

#include "record/folder/quota.hpp"
#include "record/folder/run_folder.hpp"

namespace gtime {

// Writes one process's timed launches and its host calls to the run, in files that are called
// segments. It reserves room for each in the run's Quota. In a large job, each rank keeps to a
// share of its own instead, and so touches no file of another's.
class TimelineWriter {
 public:
  // `ranks` is the number of those that record.
  TimelineWriter(std::filesystem::path folder, std::string stem, uint64_t max_run_bytes,
                 uint32_t ranks = 1, uint64_t first_segment = 1);

  // Both take from the front what they have written. Some remain if the totals alone fill the cap,
  // or if they throw std::system_error.
  void write(std::span<const TimelineEntry>& entries);
  void write(std::span<const HostCall>& calls);
  // Call it as the process's totals grow. Throws std::system_error.
  void make_room_for_totals(uint64_t totals_bytes);

 private:
  // The segments with one suffix.
  struct Series {
    std::string_view suffix;
    uint64_t next_number = 1;
    uint64_t reserved_bytes = 0;  // for the latest
    uint64_t room_bytes = 0;
    std::filesystem::path latest;
    std::deque<std::filesystem::path> own;  // if it removes them itself
  };

  template <class Item, class MakeRoom>
  void write(Series& series, std::span<const Item>& items, const MakeRoom& make_room);
  bool has_share() const;
  uint64_t calls_share_bytes() const;
  // Both give the size that the next segment may reach; zero if there is no room for one.
  uint64_t make_room_in_run(Series& series, size_t items, uint64_t largest_bytes);
  static uint64_t make_room_in_share(Series& series, uint64_t share_bytes, uint64_t taken_bytes);

  std::filesystem::path folder_;
  std::string stem_;
  uint64_t max_run_bytes_;
  uint32_t ranks_;
  Quota quota_;
  uint64_t totals_bytes_ = 0;  // reserved for the totals
  Series timeline_;
  Series calls_;
};

}  // namespace gtime
