#include <algorithm>

#include "export/html/sections.hpp"
#include "report/labels.hpp"
#include "report/terminal.hpp"

namespace gtime::html {
namespace {

constexpr size_t kMaxRows = 200;
constexpr size_t kMaxDepth = 6;
// The GPU's tracks have them too, and must not be pushed off the screen.
constexpr size_t kMaxDepthOnHost = 3;
constexpr std::array kStyleKeys = {"work", "call", "range", "range", "python", "wait", "step"};

// With a little of its neighbours.
Period view_of(const StepSlice& step) {
  const int64_t margin_ns = step.time.ns() / 25;
  return {step.time.from_ns - margin_ns, step.time.to_ns + margin_ns};
}

Json view_json(const std::optional<StepSlice>& step) {
  if (!step) return nullptr;
  return {{"from", view_of(*step).from_ns},
          {"to", view_of(*step).to_ns},
          {"number", step->number},
          {"length", step->time.ns()},
          {"launches", step->step->launches}};
}

}  // namespace

MergedTimeline::MergedTimeline(const ExportJob& job)
    : typical_(typical_step(job, false)), slow_(typical_step(job, true)) {}

size_t MergedTimeline::label_of(std::string_view text) {
  if (const auto known = labels_.find(text); known != labels_.end()) return known->second;
  texts_.push_back(cut_to_width(std::string(text), 2 * kNameWidth));
  return labels_.emplace(text, texts_.size() - 1).first->second;
}

void MergedTimeline::add(const Place& place, size_t label, const Period& time) {
  const Track& track = place.track;
  if (place.depth >= (track.is_on_host() ? kMaxDepthOnHost : kMaxDepth)) return;
  const std::tuple key(track.group->id, track.order, place.depth, place.is_estimated);
  auto row = rows_.find(key);
  if (row == rows_.end()) {
    if (rows_.size() == kMaxRows) return static_cast<void>(hidden_.insert(track.id));
    Row added{cut_to_width(track.group->name, 2 * kNameWidth),
              place.style == Style::call ? track.name + ", launches" : track.name, place.style};
    row = rows_.emplace(key, std::move(added)).first;
  }
  const auto is_in = [&](const auto& step) { return step && time.overlaps(view_of(*step)); };
  // A call of unknown length must still count in the vote.
  append(row->second.slices, {time.from_ns, time.to_ns, time.ns(), time.ns() + 1, label, 1,
                              is_in(typical_) || is_in(slow_)});
  merge_down_to(1);
}

void MergedTimeline::append(std::vector<Slice>& slices, const Slice& slice) {
  Limit& limit = slice.is_in_step ? in_steps_ : elsewhere_;
  if (slices.empty() || slices.back().is_in_step != slice.is_in_step ||
      std::abs(slice.end_ns - slices.back().start_ns) >= limit.resolution_ns) {
    slices.push_back(slice);
    ++limit.slices;
    return;
  }
  Slice& last = slices.back();
  last.end_ns = std::max(last.end_ns, slice.end_ns);
  last.busy_ns += slice.busy_ns;
  last.count += slice.count;
  last.lead_ns += last.label == slice.label ? slice.lead_ns : -slice.lead_ns;
  if (last.lead_ns >= 0) return;
  last.label = slice.label;
  last.lead_ns = -last.lead_ns;
}

void MergedTimeline::merge_down_to(double detail) {
  constexpr int64_t kFinestResolutionNs = 1'000;
  // The two steps cut a row into up to three parts, which no resolution joins.
  constexpr size_t kFewestSlices = 3 * kMaxRows;
  for (Limit* limit : {&in_steps_, &elsewhere_}) {
    const auto most = static_cast<size_t>(detail * static_cast<double>(limit->max_slices));
    while (limit->slices > std::max(most, kFewestSlices) && limit->resolution_ns <= INT64_MAX / 2) {
      limit->resolution_ns = std::max(kFinestResolutionNs, 2 * limit->resolution_ns);
      in_steps_.slices = elsewhere_.slices = 0;
      for (auto& [key, row] : rows_) {
        for (const Slice& slice : std::exchange(row.slices, {})) append(row.slices, slice);
      }
    }
  }
}

// A slice is five numbers: the gap before it, its length, its label, its launches, and the
// percentage of it that they fill. A label is a text, and the table's row for it or -1.
Json MergedTimeline::json(const Variants& variants, const RowIndexes& rows,
                          const Period& extent) const {
  Json labels = Json::array();
  std::map<std::pair<Style, size_t>, size_t> label_indexes;
  const auto index_of = [&](Style style, size_t label) {
    const auto [entry, is_new] = label_indexes.try_emplace({style, label}, labels.size());
    if (!is_new) return entry->second;
    if (style == Style::gpu_range) {
      labels.push_back({cut_to_width(variants.labels[label], kNameWidth), -1});
    } else if (style != Style::work && style != Style::call) {
      labels.push_back({texts_[label], -1});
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
                      static_cast<int64_t>(index_of(row.style, slice.label)),
                      static_cast<int64_t>(slice.count), std::llround(100 * filled)});
    }
    tracks.push_back({{"group", row.group},
                      {"name", row.name},
                      {"style", kStyleKeys.at(static_cast<size_t>(row.style))},
                      {"estimated", std::get<bool>(key)},
                      {"slices", numbers}});
  }
  return {{"from", extent.from_ns},
          {"to", extent.to_ns},
          {"resolution", elsewhere_.resolution_ns},
          {"stepResolution", in_steps_.resolution_ns},
          {"typical", view_json(typical_)},
          {"slow", view_json(slow_)},
          {"hidden", hidden_.size()},
          {"labels", labels},
          {"tracks", tracks}};
}

}  // namespace gtime::html
