// The Trace Event Format, with the categories and arguments of PyTorch's traces.

#include <fmt/compile.h>

#include "export/timeline.hpp"
#include "export/writer.hpp"
#include "report/json.hpp"
#include "report/labels.hpp"

namespace gtime {
namespace {

// Formats numbers, and no text of a run, without growing a string for each piece.
template <class Format, class... Numbers>
void append_numbers(std::string& text, const Format& format, Numbers... numbers) {
  std::array<char, 256> piece;
  const char* end = fmt::format_to(piece.data(), format, numbers...);
  text.append(piece.data(), end - piece.data());
}

// The name follows.
std::string slice_head(const char* category) {
  return fmt::format(R"({{"ph":"X","cat":"{}","name":)", category);
}

// Those that every launch of a row has, with the closing brace.
std::string fixed_arguments(const Variant& variant) {
  const RunRow& row = *variant.row;
  Json arguments = {{"device", row.device != nullptr ? row.device->ordinal : 0}};
  if (variant.has_grid()) {
    arguments["grid"] = row.shape.grid;
    arguments["block"] = row.shape.block;
  }
  if (variant.resources) {
    arguments["registers per thread"] = variant.resources->registers;
    arguments["shared memory"] =
        uint64_t{row.shape.shared_bytes} + variant.resources->static_shared_bytes;
  }
  if (row.is_transfer()) arguments["mean bytes"] = variant.mean_bytes();
  if (!variant.graph.empty()) arguments["graph"] = variant.graph;
  if (!variant.site.empty()) arguments["site"] = variant.site;
  if (!variant.op.empty()) arguments["op"] = variant.op;
  if (!variant.module.empty()) arguments["module"] = variant.module;
  if (!variant.size.empty()) arguments["size"] = variant.size;
  return json_text(arguments).substr(1);
}

class ChromeSink : public TimelineSink {
 public:
  ChromeSink(const Variants& variants, Writer& writer) : writer_(writer) {
    for (const std::string& label : variants.labels) labels_.push_back(json_text(label));
    for (const VariantName& name : variants.names) names_.push_back(json_text(name.text));
    for (const Variant& variant : variants.all) {
      texts_.push_back({slice_head("cuda_runtime") + json_text(call_name(variant)),
                        slice_head(category_of(variant)), fixed_arguments(variant) + '}'});
    }
  }

  void add_group(const TrackGroup& group) override {
    add_metadata("process_name", group.pid, 0, {{"name", group.name}});
    add_metadata("process_sort_index", group.pid, 0, {{"sort_index", group.id}});
  }

  void add_track(const Track& track) override {
    if (track.kind == Track::Kind::counter) return;
    add_metadata("thread_name", track.group->pid, track.number, {{"name", track.name}});
    add_metadata("thread_sort_index", track.group->pid, track.number,
                 {{"sort_index", track.order}});
  }

  // A flow's id is read as hexadecimal, in which decimal digits are as unique.
  void add_call(const Track& track, const TimedLaunch& launch, uint64_t call) override {
    std::string& text = begin_event() += texts_[launch.variant->index].call;
    append_place(text, track, launch.call_start_ns, launch.call_ns);
    append_numbers(
        text, FMT_COMPILE(R"(,"bind_id":"0x{}","flow_out":true,"args":{{"correlation":{}}}}})"),
        call, call);
  }

  void add_work(const Track& track, const TimedLaunch& launch, uint64_t call,
                bool is_first_of_call) override {
    const Variant& variant = *launch.variant;
    std::string& text = begin_event().append(texts_[variant.index].head) += names_[variant.name];
    append_place(text, track, launch.start_ns, launch.duration_ns);
    if (is_first_of_call)
      append_numbers(text, FMT_COMPILE(R"(,"bind_id":"0x{}","flow_in":true)"), call);
    // With a stream and a correlation, Holistic Trace Analysis takes an event for work on the GPU.
    if (variant.holds_kernels) {
      text += R"(,"args":{)";
    } else {
      append_numbers(text, FMT_COMPILE(R"(,"args":{{"stream":{},"correlation":{},)"), track.number,
                     call);
    }
    text += texts_[variant.index].arguments;
  }

  void end_range(const Track& track, const RangeSlice& range) override {
    std::string& text = begin_event().append(slice_head(range_category(track))) +=
        labels_[range.origin];
    append_place(text, track, range.start_ns, range.end_ns - range.start_ns);
    text += '}';
  }

  void add_step(const Track& track, const StepSlice& step) override {
    add_slice(track, "step", step.name(), step.time) +=
        fmt::format(R"(,"args":{{"step":{},"launches":{}}}}})", step.number, step.step->launches);
  }

  void add_host_slice(const Track& track, const HostSlice& slice) override {
    std::string& text = add_slice(track, category_of(slice), slice.name, slice.time);
    if (!slice.site.empty()) text += R"(,"args":{"site":)" + json_text(slice.site) + '}';
    text += '}';
  }

  void add_counter(const Track& track, const CounterSeries& counter) override {
    for (const auto& [at_ns, value] : counter.points) {
      add_event({{"ph", "C"},
                 {"name", track.name},
                 {"ts", at_ns / 1000},
                 {"pid", track.group->pid},
                 {"tid", 0},
                 {"args", {{"value", value}}}});
    }
  }

  void add_event(const Json& event) { begin_event() += json_text(event); }
  // Of the slices. A mark before that would widen the first view.
  std::optional<int64_t> earliest_ns() const { return earliest_ns_; }

 private:
  struct Texts {
    std::string call;
    std::string head;
    std::string arguments;
  };

  std::string& begin_event() { return writer_.buffer() += std::exchange(separator_, ",\n"); }

  // Leaves the event open for its arguments.
  std::string& add_slice(const Track& track, const char* category, std::string_view name,
                         const Period& time) {
    std::string& text = begin_event().append(slice_head(category)) += json_text(name);
    append_place(text, track, time.from_ns, time.ns());
    return text;
  }

  void add_metadata(const char* name, int64_t pid, int64_t tid, const Json& arguments) {
    add_event(
        {{"ph", "M"}, {"name", name}, {"ts", 0}, {"pid", pid}, {"tid", tid}, {"args", arguments}});
  }

  void append_place(std::string& text, const Track& track, int64_t start_ns, int64_t duration_ns) {
    earliest_ns_ = std::min(start_ns, earliest_ns_.value_or(start_ns));
    // Faster than padding with {:03}.
    const auto digit = [](int64_t number) { return static_cast<char>('0' + number % 10); };
    append_numbers(text, FMT_COMPILE(R"(,"pid":{},"tid":{},"ts":{}.{}{}{},"dur":{}.{}{}{})"),
                   track.group->pid, track.number, start_ns / 1000, digit(start_ns / 100),
                   digit(start_ns / 10), digit(start_ns), duration_ns / 1000,
                   digit(duration_ns / 100), digit(duration_ns / 10), digit(duration_ns));
  }

  Writer& writer_;
  std::string_view separator_ = "\n";
  std::vector<std::string> names_;
  std::vector<std::string> labels_;
  std::vector<Texts> texts_;
  std::optional<int64_t> earliest_ns_;
};

}  // namespace

void export_chrome(ExportJob& job, const Destination& destination) {
  Writer writer(destination);
  writer.buffer() += '{';
  const std::vector<int32_t> ranks = ranks_of(job.run);
  const bool has_one_rank = std::set(ranks.begin(), ranks.end()).size() == 1;
  // Holistic Trace Analysis finds the rank by a pattern that needs the space.
  if (job.rank || has_one_rank) {
    writer.buffer() +=
        fmt::format(R"("distributedInfo": {{"rank": {}}},)", job.rank ? *job.rank : ranks.front());
  }
  writer.buffer() += "\n\"displayTimeUnit\":\"ns\",\"traceEvents\":[";
  const Variants variants(job.run);
  ChromeSink sink(variants, writer);
  walk_timeline(job, variants, sink, TimelineExtras::whole_run);
  for (const std::string& caveat : job.caveats) {
    sink.add_event({{"ph", "i"},
                    {"s", "g"},
                    {"cat", "gtime"},
                    {"name", "gtime: " + caveat},
                    {"ts", sink.earliest_ns().value_or(job.period.from_ns) / 1000},
                    {"pid", 0},
                    {"tid", 0}});
  }
  const Json about = {{"gtime_version", GTIME_VERSION},
                      {"command", command_text(job.run.info.command)},
                      {"started_unix_ns", job.run.info.started_unix_ns},
                      {"caveats", job.caveats}};
  writer.buffer() += "\n],\n\"otherData\":" + json_text(about) + "}\n";
  writer.finish();
}

}  // namespace gtime
