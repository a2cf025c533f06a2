// The Trace Event Format, with the categories and arguments of PyTorch's traces.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <charconv>

#include "export/timeline.hpp"
#include "export/writer.hpp"
#include "report/json.hpp"

namespace gtime {
namespace {

void append_number(std::string& text, uint64_t number, int base = 10) {
  std::array<char, 20> digits{};
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number, base).ptr);
}

void append_microseconds(std::string& text, int64_t ns) {
  append_number(text, ns / 1000);
  // The leading 1 keeps the zeros, and its place takes the point.
  append_number(text, 1000 + ns % 1000);
  text[text.size() - 4] = '.';
}

// Those that every launch of a row has, with the closing brace.
std::string fixed_arguments(const Work& work) {
  const Part& part = *work.part;
  Json arguments = {{"device", part.device != nullptr ? part.device->ordinal : 0}};
  if (work.has_grid()) {
    arguments["grid"] = part.shape.grid;
    arguments["block"] = part.shape.block;
  }
  if (work.resources) {
    arguments["registers per thread"] = work.resources->registers;
    arguments["shared memory"] =
        uint64_t{part.shape.shared_bytes} + work.resources->static_shared_bytes;
  }
  if (part.is_transfer()) arguments["mean bytes"] = work.mean_bytes();
  if (!work.graph.empty()) arguments["graph"] = work.graph;
  if (!work.site.empty()) arguments["site"] = work.site;
  return json_text(arguments).substr(1);
}

class ChromeSink : public TimelineSink {
 public:
  ChromeSink(const Works& works, Writer& writer) : writer_(writer) {
    for (const WorkName& name : works.names) names_.push_back(json_string(name.text));
    for (const std::string& label : works.labels) labels_.push_back(json_string(label));
    for (const Work& work : works.all)
      texts_.push_back({json_string(call_name(work)), fixed_arguments(work)});
  }

  void add_group(const TrackGroup& group) override {
    add_metadata("process_name", group.pid, 0, {{"name", group.name}});
    add_metadata("process_sort_index", group.pid, 0, {{"sort_index", group.id}});
  }

  void add_track(const Track& track) override {
    add_metadata("thread_name", track.group->pid, track.number, {{"name", track.name}});
    add_metadata("thread_sort_index", track.group->pid, track.number,
                 {{"sort_index", track.order}});
  }

  void add_call(const Track& track, const TimedLaunch& launch, uint64_t call) override {
    std::string& text = begin_slice("cuda_runtime", texts_[launch.work->index].call, track,
                                    launch.call_start_ns, launch.call_ns);
    append_flow(text, call, R"(","flow_out":true)");
    append_number(text += R"(,"args":{"correlation":)", call);
    text += "}}";
  }

  void add_work(const Track& track, const TimedLaunch& launch, uint64_t call,
                bool is_first_of_call) override {
    const Work& work = *launch.work;
    std::string& text = begin_slice(category_of(work), names_[work.name], track, launch.start_ns,
                                    launch.duration_ns);
    if (is_first_of_call) append_flow(text, call, R"(","flow_in":true)");
    text += R"(,"args":{)";
    // With these, Holistic Trace Analysis takes an event for work on the GPU.
    if (!work.holds_kernels) {
      append_number(text += R"("stream":)", track.number);
      append_number(text += R"(,"correlation":)", call);
      text += ',';
    }
    text.append(texts_[work.index].arguments) += '}';
  }

  void end_range(const Track& track, const RangeSlice& range) override {
    begin_slice(range_category(track), labels_[range.branch], track, range.start_ns,
                range.end_ns - range.start_ns) += '}';
  }

  void add_event(const Json& event) { begin_event() += json_text(event); }

 private:
  struct Texts {
    std::string call;
    std::string arguments;
  };

  std::string& begin_event() { return writer_.buffer() += std::exchange(separator_, ",\n"); }

  void add_metadata(const char* name, int64_t pid, int64_t tid, const Json& arguments) {
    add_event(
        {{"ph", "M"}, {"name", name}, {"ts", 0}, {"pid", pid}, {"tid", tid}, {"args", arguments}});
  }

  std::string& begin_slice(const char* category, const std::string& quoted_name, const Track& track,
                           int64_t start_ns, int64_t duration_ns) {
    std::string& text = begin_event();
    text.append(R"({"ph":"X","cat":")").append(category).append(R"(","name":)").append(quoted_name);
    append_number(text += R"(,"pid":)", track.group->pid);
    append_number(text += R"(,"tid":)", track.number);
    append_microseconds(text += R"(,"ts":)", start_ns);
    append_microseconds(text += R"(,"dur":)", duration_ns);
    return text;
  }

  static void append_flow(std::string& text, uint64_t call, const char* end) {
    append_number(text += R"(,"bind_id":"0x)", call, 16);
    text += end;
  }

  Writer& writer_;
  const char* separator_ = "\n";
  std::vector<std::string> names_;
  std::vector<std::string> labels_;
  std::vector<Texts> texts_;
};

}  // namespace

void export_chrome(Export& job, const Destination& destination) {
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
  const Works works(job.run);
  ChromeSink sink(works, writer);
  walk_timeline(job, works, sink);
  for (const std::string& caveat : job.caveats) {
    sink.add_event({{"ph", "i"},
                    {"s", "g"},
                    {"cat", "gtime"},
                    {"name", "gtime: " + caveat},
                    {"ts", job.period.from_ns / 1000},
                    {"pid", 0},
                    {"tid", 0}});
  }
  const Json about = {{"gtime_version", GTIME_VERSION},
                      {"command", command_text(job.run)},
                      {"started_unix_ns", job.run.facts.started_unix_ns},
                      {"caveats", job.caveats}};
  writer.buffer() += "\n],\n\"otherData\":" + json_text(about) + "}\n";
  writer.finish();
}

}  // namespace gtime
