#include "record/folder/timeline_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "os/files.hpp"
#include "record/codec/codec.hpp"
#include "record/folder/run_folder.hpp"

namespace gtime {
namespace {

namespace fs = std::filesystem;

constexpr uint32_t kMaxRanksWithoutShares = 16;
constexpr uint64_t kEntriesPerFrame = 4096;
constexpr uint64_t kTypicalEntryBytes = 24;
constexpr uint64_t kMinSegmentBytes = uint64_t{4} << 10;
constexpr uint64_t kMaxSegmentBytes = uint64_t{8} << 20;

}  // namespace

void TimelineWriter::write(std::span<const TimelineEntry>& entries) {
  while (!entries.empty()) {
    // Zero while writing, so that a failure, which may leave half a frame, ends the segment.
    uint64_t room_bytes = std::exchange(room_bytes_, 0);
    const bool starts_segment = room_bytes < kMinSegmentBytes / 4;
    std::string bytes;
    if (starts_segment) {
      const bool has_share = ranks_ > kMaxRanksWithoutShares;
      room_bytes = has_share ? make_room_in_share() : make_room_in_run();
      if (room_bytes == 0) return;
      segment_ = folder_ / fmt::format("{}.{:08}{}", stem_, ++segments_, kTimelineSuffix);
      if (has_share) own_segments_.push_back(segment_);
      bytes = file_header();
    }
    const auto frame = entries.first(
        std::min({uint64_t{entries.size()}, kEntriesPerFrame, room_bytes / kTypicalEntryBytes}));
    append_record(bytes, frame);
    if (!(starts_segment ? create_file(segment_, bytes) : append_to_file(segment_, bytes)))
      continue;
    room_bytes_ = room_bytes - std::min<uint64_t>(room_bytes, bytes.size());
    entries = entries.subspan(frame.size());
  }
}

uint64_t TimelineWriter::make_room_in_share() {
  constexpr uint64_t kSegmentsPerShare = 8;
  const uint64_t share_bytes = max_run_bytes_ / ranks_;
  const uint64_t segment_bytes =
      std::clamp(share_bytes / kSegmentsPerShare, kMinSegmentBytes, kMaxSegmentBytes);
  // The totals can double before their next snapshot. A segment's last frame can exceed its size.
  const uint64_t totals_bytes = 2 * size_if_present(folder_ / (stem_ + std::string(kTotalsSuffix)));
  const uint64_t fitting =
      (share_bytes - std::min(share_bytes, totals_bytes)) / (segment_bytes + segment_bytes / 8);
  for (; !own_segments_.empty() && own_segments_.size() >= fitting; own_segments_.pop_front()) {
    std::error_code ignored;
    fs::remove(own_segments_.front(), ignored);
  }
  return fitting > 0 ? segment_bytes : 0;
}

uint64_t TimelineWriter::make_room_in_run() const {
  // Half of the reserve is for the open segments, and half for the totals to grow into.
  const uint64_t reserve_bytes = max_run_bytes_ / 4;
  uint64_t used_bytes = reserve_bytes;
  const std::vector<fs::path> processes = list_files(folder_, kTotalsSuffix);
  for (const fs::path& file : processes) used_bytes += size_if_present(file);

  std::vector<std::pair<fs::file_time_type, fs::path>> segments;
  for (fs::path& file : list_files(folder_, kTimelineSuffix)) {
    std::error_code error;
    segments.emplace_back(fs::last_write_time(file, error), std::move(file));
  }
  std::ranges::sort(segments, std::greater());
  const bool totals_fit = used_bytes <= max_run_bytes_;
  for (const auto& [written, file] : segments) {
    used_bytes += size_if_present(file);
    std::error_code ignored;
    if (used_bytes > max_run_bytes_) fs::remove(file, ignored);
  }
  const uint64_t share_bytes = reserve_bytes / 2 / std::max<size_t>(processes.size(), 1);
  return totals_fit ? std::clamp(share_bytes, kMinSegmentBytes, kMaxSegmentBytes) : 0;
}

}  // namespace gtime
