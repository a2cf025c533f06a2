// Perfetto's track events. The field numbers are those of its perfetto_trace.proto.

#include <bit>
#include <set>

#include "export/formats/protobuf.hpp"
#include "export/timeline.hpp"
#include "export/writer.hpp"

namespace gtime {
namespace {

using protobuf::message;
using protobuf::put;

constexpr uint32_t kTracePacket = 1;
namespace packet {
enum : uint8_t {
  kTimestamp = 8,
  kSequence = 10,
  kEvent = 11,
  kInterned = 12,
  kFlags = 13,
  kTrack = 60
};
enum : uint8_t { kStateCleared = 1, kNeedsState = 2 };
}  // namespace packet
namespace track_event {
enum : uint8_t {
  kCategory = 3,
  kAnnotation = 4,
  kType = 9,
  kName = 10,
  kTrack = 11,
  kCounterValue = 44,
  kFlow = 47,
  kFlowEnd = 48
};
enum : uint8_t { kBegin = 1, kEnd = 2, kInstant = 3, kCounter = 4 };
}  // namespace track_event
namespace descriptor {
enum : uint8_t {
  kUuid = 1,
  kName = 2,
  kProcess = 3,
  kParent = 5,
  kCounter = 8,
  kOrdering = 11,
  kOrder = 12
};
enum : uint8_t { kPid = 1, kProcessName = 6 };
constexpr uint64_t kExplicitOrder = 3;
}  // namespace descriptor
namespace annotation {
enum : uint8_t { kName = 1, kNumber = 3, kText = 17 };
}
namespace interned {
enum Table : uint8_t { kCategories = 1, kNames = 2, kAnnotationNames = 3, kAnnotationTexts = 29 };
enum : uint8_t { kId = 1, kText = 2 };
}  // namespace interned

constexpr uint64_t kCaveatsTrack = uint64_t{1} << 32;
constexpr uint64_t kFirstParentTrack = kCaveatsTrack + 1;

class PerfettoSink : public TimelineSink {
 public:
  PerfettoSink(const Variants& variants, Writer& writer)
      : variants_(variants),
        writer_(writer),
        slices_(variants.all.size()),
        ranges_(variants.labels.size()) {
    add_packet(message(packet::kFlags, packet::kStateCleared));
  }

  void add_group(const TrackGroup& group) override {
    const std::string process =
        message(descriptor::kPid, group.pid, descriptor::kProcessName, group.name);
    add_packet(message(packet::kTrack,
                       message(descriptor::kUuid, group.id, descriptor::kProcess, process)));
  }

  void add_track(const Track& track) override {
    // Perfetto ignores the order of a process's own children, so a plain track comes between.
    const uint64_t parent = kFirstParentTrack + track.group->id;
    if (parents_.insert(parent).second) {
      const std::string name = track.is_on_host()                   ? "Threads"
                               : track.kind == Track::Kind::counter ? "Card"
                                                                    : "Streams";
      add_packet(message(
          packet::kTrack,
          message(descriptor::kUuid, parent, descriptor::kParent, track.group->id,
                  descriptor::kName, name, descriptor::kOrdering, descriptor::kExplicitOrder)));
    }
    std::string fields = message(descriptor::kUuid, track.id, descriptor::kParent, parent,
                                 descriptor::kName, track.name, descriptor::kOrder, track.order);
    if (track.kind == Track::Kind::counter) put(fields, descriptor::kCounter, std::string_view());
    add_packet(message(packet::kTrack, fields));
  }

  void add_call(const Track& track, const TimedLaunch& launch, uint64_t call) override {
    event_ = slices_of(*launch.variant).call;
    protobuf::put_fixed64(event_, track_event::kFlow, call);
    add_slice(track, launch.call_start_ns, launch.call_ns);
  }

  void add_work(const Track& track, const TimedLaunch& launch, uint64_t call,
                bool is_first_of_call) override {
    event_ = slices_of(*launch.variant).work;
    if (is_first_of_call) protobuf::put_fixed64(event_, track_event::kFlowEnd, call);
    add_slice(track, launch.start_ns, launch.duration_ns);
  }

  void begin_range(const Track& track, const RangeSlice& range) override {
    std::string& fields = ranges_[range.origin][track.kind == Track::Kind::thread ? 0 : 1];
    if (fields.empty()) fields = named(range_category(track), variants_.labels[range.origin]);
    event_ = fields;
    add_event(track_event::kBegin, track.id, range.start_ns);
  }

  void end_range(const Track& track, const RangeSlice& range) override {
    add_event(track_event::kEnd, track.id, range.end_ns);
  }

  void add_step(const Track& track, const StepSlice& step) override {
    event_ = named("step", step.name()) + number_field("step", step.number) +
             number_field("launches", step.step->launches);
    add_slice(track, step.time.from_ns, step.time.ns());
  }

  void add_host_slice(const Track& track, const HostSlice& slice) override {
    event_ = named(category_of(slice), std::string(slice.name)) +
             text_field("site", std::string(slice.site));
    add_slice(track, slice.time.from_ns, slice.time.ns());
  }

  void add_counter(const Track& track, const CounterSeries& counter) override {
    for (const auto& [at_ns, value] : counter.points) {
      protobuf::put_fixed64(event_, track_event::kCounterValue, std::bit_cast<uint64_t>(value));
      add_event(track_event::kCounter, track.id, at_ns);
    }
  }

  void add_caveats(const ExportJob& job) {
    if (job.caveats.empty()) return;
    add_packet(message(packet::kTrack, message(descriptor::kUuid, kCaveatsTrack, descriptor::kName,
                                               "gtime: " + job.caveats.front())));
    for (const std::string& caveat : job.caveats) {
      event_ = named("gtime", caveat);
      add_event(track_event::kInstant, kCaveatsTrack, earliest_ns_.value_or(job.period.from_ns));
    }
  }

 private:
  // The fields that every launch of a row has.
  struct Slices {
    std::string call;
    std::string work;
  };

  const Slices& slices_of(const Variant& variant) {
    Slices& slices = slices_[variant.index];
    if (slices.call.empty()) {
      slices = {named("cuda_runtime", call_name(variant)),
                named(category_of(variant), variants_.names[variant.name].text) +
                    annotations_of(variant)};
    }
    return slices;
  }

  std::string annotations_of(const Variant& variant) {
    std::string fields;
    const Shape& shape = variant.row->shape;
    if (variant.has_grid()) {
      fields += text_field("grid", joined(shape.grid, " x "));
      fields += text_field("block", joined(shape.block, " x "));
    }
    if (variant.resources) {
      fields += number_field("registers", variant.resources->registers);
      fields += number_field("shared_bytes",
                             uint64_t{shape.shared_bytes} + variant.resources->static_shared_bytes);
    }
    if (variant.row->is_transfer()) fields += number_field("mean_bytes", variant.mean_bytes());
    fields += text_field("graph", variant.graph);
    return fields + text_field("site", variant.site) + text_field("op", variant.op) +
           text_field("module", variant.module) + text_field("size", variant.size);
  }

  std::string number_field(const char* name, uint64_t value, uint32_t field = annotation::kNumber) {
    return message(
        track_event::kAnnotation,
        message(annotation::kName, intern(interned::kAnnotationNames, name), field, value));
  }

  std::string text_field(const char* name, const std::string& text) {
    if (text.empty()) return "";
    return number_field(name, intern(interned::kAnnotationTexts, text), annotation::kText);
  }

  std::string named(const char* category, const std::string& name) {
    return message(track_event::kCategory, intern(interned::kCategories, category),
                   track_event::kName, intern(interned::kNames, name));
  }

  uint64_t intern(interned::Table table, const std::string& text) {
    const auto [entry, is_new] = ids_.try_emplace({table, text}, ids_.size() + 1);
    if (is_new) {
      add_packet(
          message(packet::kFlags, packet::kNeedsState, packet::kInterned,
                  message(table, message(interned::kId, entry->second, interned::kText, text))));
    }
    return entry->second;
  }

  void add_slice(const Track& track, int64_t start_ns, int64_t duration_ns) {
    add_event(track_event::kBegin, track.id, start_ns);
    add_event(track_event::kEnd, track.id, start_ns + duration_ns);
  }

  // Takes its other fields from `event_`.
  void add_event(uint64_t type, uint64_t track, int64_t at_ns) {
    earliest_ns_ = std::min(at_ns, earliest_ns_.value_or(at_ns));
    put(event_, track_event::kType, type);
    put(event_, track_event::kTrack, track);
    put(packet_, packet::kTimestamp, at_ns);
    put(packet_, packet::kFlags, packet::kNeedsState);
    put(packet_, packet::kEvent, event_);
    event_.clear();
    add_packet("");
  }

  // Takes its other fields from `packet_`.
  void add_packet(std::string_view fields) {
    put(packet_ += fields, packet::kSequence, 1);
    put(writer_.buffer(), kTracePacket, packet_);
    packet_.clear();
  }

  const Variants& variants_;
  Writer& writer_;
  std::vector<Slices> slices_;
  std::vector<std::array<std::string, 2>> ranges_;  // on a thread, and on a device
  std::map<std::pair<interned::Table, std::string>, uint64_t> ids_;
  std::set<uint64_t> parents_;
  std::optional<int64_t> earliest_ns_;  // a mark before that would widen the first view
  // Kept, so that an event allocates nothing.
  std::string event_;
  std::string packet_;
};

}  // namespace

void export_perfetto(ExportJob& job, const Destination& destination) {
  Writer writer(destination);
  const Variants variants(job.run);
  PerfettoSink sink(variants, writer);
  walk_timeline(job, variants, sink, TimelineExtras::whole_run);
  sink.add_caveats(job);
  writer.finish();
}

}  // namespace gtime
