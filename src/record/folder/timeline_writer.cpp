#include "record/folder/timeline_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "os/files.hpp"

namespace gtime {
namespace {

namespace fs = std::filesystem;

constexpr uint32_t kMaxRanksWithoutShares = 16;
constexpr uint64_t kEntriesPerFrame = 4096;
constexpr uint64_t kTypicalEntryBytes = 24;
constexpr uint64_t kMinSegmentBytes = uint64_t{4} << 10;
constexpr uint64_t kMaxSegmentBytes = uint64_t{8} << 20;
// Any more calls would crowd out the timeline of a sampled run.
constexpr uint64_t kCallsSegments = 16;
constexpr uint64_t kMaxCallsBytes = uint64_t{16} << 20;
constexpr uint64_t kSegmentsPerShare = 8;

// Leaves room for one more among the `kept`.
void remove_oldest(std::deque<fs::path>& segments, uint64_t kept) {
  for (; !segments.empty() && segments.size() >= kept; segments.pop_front()) {
    std::error_code ignored;
    fs::remove(segments.front(), ignored);
  }
}

}  // namespace

TimelineWriter::TimelineWriter(fs::path folder, std::string stem, uint64_t max_run_bytes,
                               uint32_t ranks, uint64_t first_segment)
    : folder_(std::move(folder)),
      stem_(std::move(stem)),
      max_run_bytes_(max_run_bytes),
      ranks_(ranks),
      quota_(folder_, max_run_bytes),
      timeline_{.suffix = kTimelineSuffix, .next_number = first_segment},
      calls_{.suffix = kCallsSuffix} {}

template <class Item, class MakeRoom>
void TimelineWriter::write(Series& series, std::span<const Item>& items,
                           const MakeRoom& make_room) {
  while (!items.empty()) {
    // Zero while writing, so that a failure, which may leave half a frame, ends the segment.
    uint64_t room_bytes = std::exchange(series.room_bytes, 0);
    const bool starts_segment = room_bytes < kMinSegmentBytes / 4;
    std::string bytes;
    if (starts_segment) {
      room_bytes = make_room();
      if (room_bytes == 0) return;
      series.latest =
          folder_ / fmt::format("{}.{:08}{}", stem_, series.next_number++, series.suffix);
      if (has_share() || &series == &calls_) series.own.push_back(series.latest);
      bytes = file_header();
    }
    const auto frame = items.first(
        std::min({uint64_t{items.size()}, kEntriesPerFrame, room_bytes / kTypicalEntryBytes}));
    append_record(bytes, frame);
    if (!(starts_segment ? create_file : append_to_file)(series.latest, bytes)) continue;
    series.room_bytes = room_bytes - std::min<uint64_t>(room_bytes, bytes.size());
    items = items.subspan(frame.size());
  }
}

void TimelineWriter::write(std::span<const TimelineEntry>& entries) {
  write(timeline_, entries, [&] {
    if (!has_share()) return make_room_in_run(timeline_, entries.size(), kMaxSegmentBytes);
    // The totals can double before their next snapshot.
    const uint64_t totals_bytes = 2 * size_if_present(totals_path(folder_, stem_));
    return make_room_in_share(timeline_, max_run_bytes_ / ranks_,
                              totals_bytes + calls_share_bytes());
  });
}

void TimelineWriter::write(std::span<const HostCall>& calls) {
  write(calls_, calls, [&] {
    if (has_share()) return make_room_in_share(calls_, calls_share_bytes(), 0);
    remove_oldest(calls_.own, kCallsSegments);
    return make_room_in_run(calls_, calls.size(), kMaxCallsBytes / kCallsSegments);
  });
}

void TimelineWriter::make_room_for_totals(uint64_t totals_bytes) {
  if (has_share() || totals_bytes <= totals_bytes_) return;
  const uint64_t room_bytes = std::max(totals_bytes + totals_bytes / 4, Quota::kBlockBytes);
  quota_.reserve(room_bytes - std::exchange(totals_bytes_, room_bytes));
}

bool TimelineWriter::has_share() const { return ranks_ > kMaxRanksWithoutShares; }

uint64_t TimelineWriter::calls_share_bytes() const {
  return std::min(kMaxCallsBytes, max_run_bytes_ / ranks_ / 4);
}

uint64_t TimelineWriter::make_room_in_share(Series& series, uint64_t share_bytes,
                                            uint64_t taken_bytes) {
  const uint64_t segment_bytes =
      std::clamp(share_bytes / kSegmentsPerShare, kMinSegmentBytes, kMaxSegmentBytes);
  // A segment's last frame can exceed its size.
  const uint64_t fitting =
      (share_bytes - std::min(share_bytes, taken_bytes)) / (segment_bytes + segment_bytes / 8);
  remove_oldest(series.own, fitting);
  return fitting > 0 ? segment_bytes : 0;
}

uint64_t TimelineWriter::make_room_in_run(Series& series, size_t items, uint64_t largest_bytes) {
  // They start small, for processes that are short, and stay small, for the many that may be open.
  constexpr uint64_t kMinSegmentsPerRun = 256;
  largest_bytes = std::clamp(max_run_bytes_ / kMinSegmentsPerRun, kMinSegmentBytes, largest_bytes);
  series.reserved_bytes =
      std::clamp(std::max(4 * series.reserved_bytes, items * kTypicalEntryBytes), kMinSegmentBytes,
                 largest_bytes);
  return quota_.reserve(series.reserved_bytes) ? series.reserved_bytes : 0;
}

}  // namespace gtime
