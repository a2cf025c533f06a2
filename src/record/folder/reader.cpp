#include "record/folder/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "os/files.hpp"
#include "record/codec/codec.hpp"

namespace gtime {
namespace {

template <class Item>
void index_by_id(std::vector<Item>& items, std::map<uint32_t, Item>& index) {
  for (Item& item : items) {
    const uint32_t id = item.id;
    index[id] = std::move(item);
  }
}

void add_definitions(Definitions definitions, ProcessRecord& process) {
  for (Kernel& kernel : definitions.kernels) {
    if (kernel.kind == WorkKind::graph_with_kernels) kernel.kind = WorkKind::graph;
    if (kernel.mangled.text().size() > kMaxNameBytes) throw BadFrame("name too long");
  }
  for (const Range& range : definitions.ranges) {
    if (range.parent >= range.id) throw BadFrame("a range within itself");
  }
  index_by_id(definitions.devices, process.devices);
  index_by_id(definitions.kernels, process.kernels);
  index_by_id(definitions.streams, process.streams);
  index_by_id(definitions.rows, process.rows);
  for (const KernelResources& each : definitions.resources) {
    process.resources.emplace(each.kernel, each);
  }
  index_by_id(definitions.ranges, process.ranges);
  index_by_id(definitions.modules, process.modules);
  index_by_id(definitions.python_frames, process.python_frames);
  index_by_id(definitions.stacks, process.stacks);
  index_by_id(definitions.library_calls, process.library_calls);
  std::ranges::copy(definitions.first_stacks, std::back_inserter(process.first_stacks));
}

bool is_coherent(const RowTotals& totals) {
  const auto is_aligned = [](const TimeSeries::Bucket& bucket) {
    return std::has_single_bit(bucket.span_s) && bucket.start_s % bucket.span_s == 0;
  };
  const auto is_sorted = [](const Histogram& histogram) {
    return std::ranges::is_sorted(histogram.bins, {}, &Histogram::Bin::index);
  };
  const auto is_sound = [&](const Distribution& times) {
    return times.weight >= times.count && times.weight - times.count >= times.drawn &&
           times.min_ns <= times.max_ns && is_sorted(times.histogram);
  };
  const SampleMeans& means = totals.sample_means;
  const bool has_sound_means =
      means.weight >= static_cast<double>(means.samples) && means.squared_weights >= means.weight;
  const auto overlap = [](const auto& one, const auto& next) { return one.end_s() > next.start_s; };
  const std::vector<TimeSeries::Bucket>& buckets = totals.activity.buckets;
  return has_sound_means && is_sound(totals.times) && is_sound(totals.raw_times) &&
         is_sorted(totals.since_sample) && std::ranges::all_of(buckets, is_aligned) &&
         std::ranges::adjacent_find(buckets, overlap) == buckets.end();
}

void add_changes(TotalsByRow changes, ProcessRecord& process) {
  for (const auto& [row, totals] : changes) {
    if (!is_coherent(totals)) throw BadFrame("incoherent totals");
  }
  add_totals(process.totals, std::move(changes));
}

void refuse_past_limit(const ProcessRecord& process) {
  constexpr size_t kMaxEntries = 1'000'000;
  const size_t entries = process.devices.size() + process.kernels.size() + process.streams.size() +
                         process.rows.size() + process.resources.size() + process.ranges.size() +
                         process.modules.size() + process.python_frames.size() +
                         process.stacks.size() + process.library_calls.size() +
                         process.first_stacks.size() + process.totals.size() +
                         process.call_totals.size();
  if (entries <= kMaxEntries) return;
  throw std::system_error(
      EFBIG, std::generic_category(),
      fmt::format("cannot read {}, which has over {} entries", process.file.native(), kMaxEntries));
}

FileHealth read_frames_of(const std::filesystem::path& segment, FrameKind wanted,
                          const std::function<void(std::string_view)>& visit) {
  std::string bytes;
  try {
    bytes = read_file(segment);
  } catch (const std::system_error& error) {
    // The size cap may have removed it since the listing.
    return {.damaged = error.code() != std::errc::no_such_file_or_directory};
  }
  return read_frames(bytes, [&](FrameKind kind, std::string_view payload) {
    if (kind == wanted) visit(payload);
  });
}

}  // namespace

ProcessRecord read_process(const std::filesystem::path& totals_file, TotalsDetail detail) {
  ProcessRecord process;
  process.file = totals_file;
  const std::string bytes = read_file(totals_file);
  process.bytes = bytes.size();
  process.health = read_frames(bytes, [&](FrameKind kind, std::string_view payload) {
    // A status closes each write, so only the very last frame can say that nothing is missing.
    process.status.finished = false;
    if (kind == FrameKind::process) process.info = decode<ProcessInfo>(payload);
    if (kind == FrameKind::definitions) add_definitions(decode<Definitions>(payload), process);
    if (kind == FrameKind::totals) add_changes(decode_totals(payload, detail), process);
    if (kind == FrameKind::call_totals) process.call_totals.merge(decode<CallTotals>(payload));
    if (kind == FrameKind::status) process.status = decode<ProcessStatus>(payload);
    refuse_past_limit(process);
  });
  return process;
}

SegmentsByProcess list_segments(const std::filesystem::path& folder, std::string_view suffix) {
  SegmentsByProcess segments;
  for (std::filesystem::path& file : list_files(folder, suffix))
    segments[file.stem().stem()].push_back(std::move(file));
  return segments;
}

FileHealth read_segment(const std::filesystem::path& segment, const EntryVisitor& visit) {
  return read_frames_of(segment, FrameKind::timeline, [&](std::string_view payload) {
    std::ranges::for_each(decode_timeline(payload), std::ref(visit));
  });
}

FileHealth read_calls(const std::filesystem::path& segment,
                      const std::function<void(const HostCall&)>& visit) {
  return read_frames_of(segment, FrameKind::calls, [&](std::string_view payload) {
    std::ranges::for_each(decode_calls(payload), std::ref(visit));
  });
}

void read_timeline(const std::filesystem::path& totals_file, const EntryVisitor& visit) {
  SegmentsByProcess segments = list_segments(totals_file.parent_path());
  for (const std::filesystem::path& segment : segments[totals_file.stem()])
    read_segment(segment, visit);
}

}  // namespace gtime
