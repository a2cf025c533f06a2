#include "export/host_slices.hpp"

#include <algorithm>

#include "report/labels.hpp"

namespace gtime {
namespace {

// Threads are drained in turn, so the stored calls are only nearly in order.
constexpr size_t kCallsSortedAtOnce = size_t{1} << 17;

int64_t sort_time_of(const HostCall& call) {
  return call.kind == CallKind::range ? call.end_ns() : call.start_ns;
}

class SliceMaker {
 public:
  SliceMaker(const ExportJob& job, const Process& process, CallSites& sites,
             const std::function<void(const HostSlice&)>& visit)
      : job_(job), process_(process), sites_(sites), visit_(visit) {}

  void add(const HostCall& call) {
    if (call.kind == CallKind::range) return add_range(call);
    if (call.kind == CallKind::sample) return add_sample(call);
    if (!is_launch(call.kind) && !is_blocking(call.kind) && call.kind != CallKind::untraced) return;
    for (const auto& [thread, line] : lines_) end_line(thread, line, call.start_ns);
    lines_.clear();
    pause_start_ns_ = call.kind == CallKind::untraced ? call.end_ns() : call.start_ns;
    int64_t& end_ns = call_ends_ns_[call.thread];
    const int64_t start_ns = std::max(call.start_ns, end_ns);
    if (call.end_ns() < start_ns) return;
    end_ns = call.end_ns();
    if (!is_blocking(call.kind)) return;
    std::string name(key_of(call.kind));
    std::ranges::replace(name, '_', ' ');
    show({HostSlice::Kind::wait, call.thread, {start_ns, end_ns}, name, site_of(call.stack)},
         call.start_ns);
  }

  void finish() {
    for (const auto& [thread, line] : lines_) end_line(thread, line, line.sampled_ns);
  }

 private:
  // Samples in a row of one line of Python.
  struct Line {
    std::string_view site;
    int64_t start_ns = 0;
    int64_t sampled_ns = 0;  // the latest
  };

  // Samples are taken while no thread makes a call. Each stands for the part of that pause that is
  // nearer to it than to another.
  void add_sample(const HostCall& sample) {
    const std::string_view site = site_of(sample.stack);
    const int64_t start_ns =
        std::max(pause_start_ns_.value_or(sample.start_ns), call_ends_ns_[sample.thread]);
    if (site.empty() || sample.start_ns < start_ns) return;
    Line& line = lines_.try_emplace(sample.thread, Line{site, start_ns}).first->second;
    if (sample.start_ns < line.sampled_ns) return;
    if (line.site != site) {
      const int64_t middle_ns = (line.sampled_ns + sample.start_ns) / 2;
      end_line(sample.thread, line, middle_ns);
      line = {site, middle_ns};
    }
    line.sampled_ns = sample.start_ns;
  }

  void end_line(int32_t thread, const Line& line, int64_t end_ns) {
    end_ns = call_ends_ns_[thread] = std::max(end_ns, line.sampled_ns);
    show({HostSlice::Kind::python, thread, {line.start_ns, end_ns}, line.site}, line.sampled_ns);
  }

  void add_range(const HostCall& call) {
    const auto& ranges = process_.record.ranges;
    const Range* range = find_by_id(ranges, call.id);
    if (range == nullptr) return;
    const std::string label =
        clean_text(range->domain.empty() ? range->label : range->domain + ':' + range->label);
    size_t depth = 0;
    for (; range->parent < range->id && ranges.contains(range->parent); ++depth)
      range = &ranges.at(range->parent);
    show({HostSlice::Kind::range, call.thread, {call.start_ns, call.end_ns()}, label, "", depth},
         call.end_ns());
  }

  std::string_view site_of(uint16_t stack) {
    const auto [text, is_new] = site_texts_.try_emplace(stack);
    if (is_new) {
      const CallSite site = sites_.sites_of(process_.record, stack).front();
      if (site != CallSite()) text->second = clean_text(site_text(site));
    }
    return text->second;
  }

  // The slice's times are still those of the process's clock.
  void show(HostSlice slice, int64_t call_ns) const {
    slice.time = {job_.run_ns(process_, slice.time.from_ns),
                  job_.run_ns(process_, slice.time.to_ns)};
    if (job_.shows_call(process_, call_ns) && slice.time.overlaps(job_.period)) visit_(slice);
  }

  const ExportJob& job_;
  const Process& process_;
  CallSites& sites_;
  const std::function<void(const HostSlice&)>& visit_;
  std::map<uint16_t, std::string> site_texts_;
  std::map<int32_t, int64_t> call_ends_ns_;  // by thread
  std::map<int32_t, Line> lines_;            // by thread, in the present pause
  std::optional<int64_t> pause_start_ns_;
};

}  // namespace

bool read_host_slices(const ExportJob& job, const Process& process, CallSites& sites,
                      const std::function<void(const HostSlice&)>& visit) {
  SliceMaker maker(job, process, sites, visit);
  std::vector<HostCall> waiting;
  const auto release = [&](size_t count) {
    std::ranges::stable_sort(waiting, {}, sort_time_of);
    for (const HostCall& call : std::span(waiting).first(count)) maker.add(call);
    waiting.erase(waiting.begin(), waiting.begin() + static_cast<ptrdiff_t>(count));
  };
  const auto take = [&](HostCall call) {
    call.start_ns = plausible_ns(call.start_ns);
    call.duration_ns = plausible_ns(call.duration_ns);
    waiting.push_back(call);
    if (waiting.size() == 2 * kCallsSortedAtOnce) release(kCallsSortedAtOnce);
  };
  bool is_damaged = false;
  for (const std::filesystem::path& segment : job.files_of(process).calls) {
    is_damaged |= read_calls(segment, take).damaged;
    job.on_progress(0);
  }
  release(waiting.size());
  maker.finish();
  return is_damaged;
}

}  // namespace gtime
