#include <algorithm>

#include "export/html/sections.hpp"
#include "report/labels.hpp"
#include "report/terminal.hpp"

namespace gtime::html {
namespace {

constexpr size_t kMaxRows = 200;
constexpr size_t kMaxDepth = 6;

}  // namespace

void MergedTimeline::add(const Track& track, size_t depth, size_t label, int64_t start_ns,
                         int64_t end_ns) {
  if (depth >= kMaxDepth) return;
  const std::tuple key(track.group->id, track.order, depth);
  auto row = rows_.find(key);
  if (row == rows_.end()) {
    if (rows_.size() == kMaxRows) return static_cast<void>(hidden_.insert(track.id));
    Row added{cut_to_width(track.group->name, 2 * kNameWidth), track.name,
              track.kind == Track::Kind::ranges};
    row = rows_.emplace(key, std::move(added)).first;
  }
  append(row->second.slices, {start_ns, end_ns, end_ns - start_ns, end_ns - start_ns, label});
  merge_down_to(kMaxSlices);
}

void MergedTimeline::append(std::vector<Slice>& slices, const Slice& slice) {
  if (slices.empty() || slice.end_ns - slices.back().start_ns >= resolution_ns_) {
    slices.push_back(slice);
    ++count_;
    return;
  }
  Slice& last = slices.back();
  last.end_ns = slice.end_ns;
  last.busy_ns += slice.busy_ns;
  last.count += slice.count;
  last.lead_ns += last.label == slice.label ? slice.lead_ns : -slice.lead_ns;
  if (last.lead_ns >= 0) return;
  last.label = slice.label;
  last.lead_ns = -last.lead_ns;
}

void MergedTimeline::merge_down_to(size_t max_slices) {
  constexpr int64_t kFinestResolutionNs = 1'000;
  while (count_ > std::max(max_slices, kMaxRows) && resolution_ns_ <= INT64_MAX / 2) {
    resolution_ns_ = std::max(kFinestResolutionNs, 2 * resolution_ns_);
    count_ = 0;
    for (auto& [key, row] : rows_) {
      for (const Slice& slice : std::exchange(row.slices, {})) append(row.slices, slice);
    }
  }
}

// A slice is five numbers: the gap before it, its length, its label, its launches, and the
// percentage of it that they fill. A label is a text, and the table's row for it or -1.
Json MergedTimeline::json(const Variants& variants, const RowIndexes& rows,
                          const Period& extent) const {
  Json labels = Json::array();
  std::map<std::pair<bool, size_t>, size_t> label_indexes;
  const auto index_of = [&](bool is_range, size_t label) {
    const auto [entry, is_new] = label_indexes.try_emplace({is_range, label}, labels.size());
    if (!is_new) return entry->second;
    if (is_range) {
      labels.push_back({cut_to_width(variants.labels[label], kNameWidth), -1});
    } else if (const VariantName& name = variants.names[label]; rows.contains(name.key)) {
      labels.push_back({"", rows.at(name.key)});
    } else {
      labels.push_back({short_name(name.key.second, name.key.first), -1});
    }
    return entry->second;
  };
  Json tracks = Json::array();
  for (const auto& [key, row] : rows_) {
    std::vector<int64_t> numbers;
    int64_t end_ns = extent.from_ns;
    for (const Slice& slice : row.slices) {
      const int64_t length_ns = slice.end_ns - slice.start_ns;
      const double filled =
          length_ns > 0 ? static_cast<double>(slice.busy_ns) / static_cast<double>(length_ns) : 1;
      numbers.insert(numbers.end(),
                     {slice.start_ns - std::exchange(end_ns, slice.end_ns), length_ns,
                      static_cast<int64_t>(index_of(row.has_ranges, slice.label)),
                      static_cast<int64_t>(slice.count), std::llround(100 * filled)});
    }
    tracks.push_back({{"group", row.group},
                      {"name", row.name},
                      {"ranges", row.has_ranges},
                      {"slices", numbers}});
  }
  return {{"from", extent.from_ns},   {"to", extent.to_ns}, {"resolution", resolution_ns_},
          {"hidden", hidden_.size()}, {"labels", labels},   {"tracks", tracks}};
}

}  // namespace gtime::html
