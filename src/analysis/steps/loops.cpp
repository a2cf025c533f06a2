#include "analysis/steps/loops.hpp"

#include <cctype>
#include <map>
#include <unordered_map>
#include <utility>

namespace gtime {
namespace {

using Marks = std::vector<uint32_t>;

constexpr size_t kMinIterations = 4;
constexpr size_t kMinIterationsOfRange = 3;
// An iteration is usual if its launches are within this factor of the median's.
constexpr size_t kWidestSpread = 3;
constexpr double kMinUsualShare = 0.75;
// What a launch weighs besides its time on the GPU, so that a loop of tiny kernels counts too.
constexpr double kLaunchWeightNs = 10'000;
constexpr int64_t kPauseMarkNs = 1'000'000;

void mark(Marks& marks, size_t index) {
  if (marks.empty() || marks.back() < index) marks.push_back(static_cast<uint32_t>(index));
}

std::string without_numbers(std::string_view label) {
  std::string text;
  for (const char c : label) {
    const bool is_digit = std::isdigit(static_cast<unsigned char>(c)) != 0;
    if (!is_digit || !text.ends_with('#')) text += is_digit ? '#' : c;
  }
  return text;
}

class LoopFinder {
 public:
  explicit LoopFinder(const Trace& trace) : trace_(trace), work_before_ns_(1), firsts_before_(1) {
    for (const TracedLaunch& launch : trace.launches) {
      work_before_ns_.push_back(work_before_ns_.back() + kLaunchWeightNs +
                                static_cast<double>(launch.gpu.ns()));
      firsts_before_.push_back(firsts_before_.back() + (launch.is_first ? 1 : 0));
    }
  }

  void mark_by_launches() {
    std::vector<Marks> by_row(trace_.rows.size());
    std::map<uint32_t, Marks> by_kernel;
    std::map<std::pair<uint32_t, uint32_t>, Marks> by_pair;
    std::unordered_map<int32_t, uint32_t> previous_of_thread;
    Marks by_pause;
    int64_t busy_until_ns = 0;
    for (size_t index = 0; index < trace_.launches.size(); ++index) {
      const TracedLaunch& launch = trace_.launches[index];
      const uint32_t kernel = trace_.facts(launch).kernel->id;
      mark(by_row[launch.row], index);
      mark(by_kernel[kernel], index);
      const uint32_t previous = std::exchange(previous_of_thread[launch.thread], kernel);
      if (previous != kernel) mark(by_pair[{previous, kernel}], index);
      if (launch.call_ns - busy_until_ns > kPauseMarkNs) mark(by_pause, index);
      busy_until_ns = std::max(busy_until_ns, launch.gpu.end_ns);
    }
    // A shape may follow the data, and a pause the system, so these count only if they are even.
    for (Marks& marks : by_row) add({std::move(marks)}, false);
    add({std::move(by_pause)}, false);
    for (auto& [kernel, marks] : by_kernel) add({std::move(marks)}, true);
    for (auto& [pair, marks] : by_pair) add({std::move(marks)}, true);
  }

  void mark_by_calls(const ProcessRecord& record) {
    std::map<CallKind, Marks> by_wait;
    std::map<std::string, std::pair<Marks, size_t>> by_label;  // with the end of the last visit
    std::unordered_map<uint32_t, std::pair<Marks, size_t>*> by_range;
    for (const HostCall& call : trace_.calls) {
      if (is_synchronize(call.kind)) mark(by_wait[call.kind], launches_before(call.start_ns));
      const Range* range =
          call.kind == CallKind::range ? find_by_id(record.ranges, call.id) : nullptr;
      if (range == nullptr) continue;
      auto*& visits = by_range[call.id];
      if (visits == nullptr) visits = &by_label[without_numbers(range->label)];
      mark(visits->first, launches_before(call.start_ns));
      visits->second = launches_before(call.end_ns());
    }
    for (auto& [kind, marks] : by_wait) add({std::move(marks)}, true);
    for (auto& [label, visits] : by_label) {
      auto& [marks, end] = visits;
      // The last visit is a whole iteration only if it holds as much as the one before.
      if (marks.size() > 1 && end - marks.back() >= marks.back() - marks[marks.size() - 2])
        mark(marks, end);
      add({std::move(marks), label}, true);
    }
  }

  std::vector<Loop> take() { return std::move(loops_); }

 private:
  size_t launches_before(int64_t ns) const {
    return std::ranges::lower_bound(trace_.launches, ns, {}, &TracedLaunch::call_ns) -
           trace_.launches.begin();
  }

  void add(Loop loop, bool may_vary) {
    constexpr double kEvenSpread = 1.1;
    const size_t least = loop.range.empty() ? kMinIterations : kMinIterationsOfRange;
    if (loop.starts.size() <= least) return;
    std::vector<size_t> lengths(loop.starts.size() - 1);
    for (size_t at = 0; at < lengths.size(); ++at) lengths[at] = loop.length_of(at);
    const size_t median = quantile_of(lengths, 0.5);
    for (size_t at = 0; at < lengths.size(); ++at) {
      const double ratio = static_cast<double>(lengths[at]) / static_cast<double>(median);
      loop.spread += std::min(1.0, std::abs(ratio - 1)) / static_cast<double>(lengths.size());
      if (lengths[at] > kWidestSpread * median || median > kWidestSpread * lengths[at]) continue;
      ++loop.iterations;
      loop.work_ns += work_before_ns_[loop.starts[at + 1]] - work_before_ns_[loop.starts[at]];
    }
    loop.varies = static_cast<double>(quantile_of(lengths, 0.8)) >
                  kEvenSpread * static_cast<double>(quantile_of(lengths, 0.2));
    const bool is_even = static_cast<double>(loop.iterations) >=
                         kMinUsualShare * static_cast<double>(lengths.size());
    if (!is_even || loop.iterations < least || (loop.varies && !may_vary)) return;
    loop.even_work_ns = even_work_of(loop);
    loop.is_last =
        3 * (work_before_ns_.back() - work_before_ns_[loop.starts[loop.starts.size() * 9 / 10]]) <
        loop.work_ns;
    for (size_t at = lengths.size() / 2; at < lengths.size(); ++at)
      loop.late_firsts +=
          firsts_before_[loop.starts[at + 1]] != firsts_before_[loop.starts[at]] ? 1 : 0;
    loops_.push_back(std::move(loop));
  }

  double even_work_of(const Loop& loop) const {
    constexpr double kEvenFactor = 1.5;
    std::vector<double> works_ns(loop.starts.size() - 1);
    for (size_t at = 0; at < works_ns.size(); ++at)
      works_ns[at] = work_before_ns_[loop.starts[at + 1]] - work_before_ns_[loop.starts[at]];
    const double median_ns = quantile_of(works_ns, 0.5);
    double sum_ns = 0;
    for (const double ns : works_ns)
      sum_ns += ns < kEvenFactor * median_ns && median_ns < kEvenFactor * ns ? ns : 0;
    return sum_ns;
  }

  const Trace& trace_;
  std::vector<double> work_before_ns_;
  std::vector<uint32_t> firsts_before_;
  std::vector<Loop> loops_;
};

}  // namespace

std::vector<Loop> find_loops(const Trace& trace, const ProcessRecord& record) {
  LoopFinder finder(trace);
  finder.mark_by_launches();
  finder.mark_by_calls(record);
  return finder.take();
}

}  // namespace gtime
