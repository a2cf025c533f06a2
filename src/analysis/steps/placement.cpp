// Places the launches that were not timed. Each stream is played forward from the calls and the
// rows' means, and corrected wherever a timed launch or a wait shows how far it had got.

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "analysis/steps/trace.hpp"

namespace gtime {
namespace {

using Placed = TracedLaunch::Placed;

// From a call to the start of its work on an idle stream, and between two pieces on a busy one.
constexpr int64_t kLatencyNs = 5'000;
constexpr int64_t kBetweenNs = 1'000;
// A launch that starts later than this after its call, or a wait that is longer, found work ahead.
constexpr int64_t kQueuedNs = 30'000;
// A stream that ends no later than this may only have been slow to answer.
constexpr int64_t kUncertainEndNs = 250'000;
constexpr double kFirstGuessNs = 3'000;

class StreamPlayer {
 public:
  StreamPlayer(const Trace& trace, std::vector<MeanAndMax>& guesses)
      : trace_(trace), guesses_(guesses) {}

  void add(TracedLaunch& launch) {
    if (launch.placed == Placed::timed) {
      finish_by(launch.gpu.start_ns,
                launch.gpu.start_ns - launch.call_ns - launch.call_length_ns > kQueuedNs);
      free_ns_ = launch.gpu.end_ns;
      return;
    }
    if (trace_.facts(launch).mean_ns) launch.placed = Placed::estimated;
    untimed_.push_back(&launch);
  }

  // The launches so far had ended by then: just then, if `was_busy`.
  void finish_by(int64_t end_ns, bool was_busy) {
    if (untimed_.empty()) return;
    const auto is_guessed = [](const TracedLaunch* launch) {
      return launch->placed == Placed::guessed;
    };
    const int64_t played_ns = play(1);
    if ((was_busy || played_ns > end_ns) && std::ranges::any_of(untimed_, is_guessed))
      fit_guesses(end_ns, was_busy);
    squeeze(end_ns);
    free_ns_ = untimed_.back()->gpu.end_ns;
    untimed_.clear();
  }

 private:
  // Returns the end of the last.
  int64_t play(double guess_scale) {
    int64_t free_ns = free_ns_;
    for (TracedLaunch* launch : untimed_) {
      const MeanAndMax& guess = guesses_[launch->row];
      const double ns = trace_.facts(*launch).mean_ns.value_or(
          guess_scale * (guess.weight > 0 ? std::max(1.0, guess.mean_ns()) : kFirstGuessNs));
      launch->gpu.start_ns = std::max(free_ns + kBetweenNs, launch->call_ns + kLatencyNs);
      free_ns = launch->gpu.end_ns = launch->gpu.start_ns + std::llround(std::min(ns, 1e12));
    }
    return free_ns;
  }

  // Kernels that a filter left out take the time that the others leave.
  void fit_guesses(int64_t end_ns, bool was_busy) {
    constexpr int kBisections = 14;
    const auto work_ns = [&] {
      int64_t sum_ns = 0;
      for (const TracedLaunch* launch : untimed_) sum_ns += launch->gpu.ns();
      return sum_ns;
    };
    const int64_t late_ns = end_ns - untimed_.back()->gpu.end_ns;
    const int64_t before_ns = work_ns();
    double low = 1e-3;
    double high = 1e6;
    for (int round = 0; round < kBisections; ++round) {
      const double middle = std::sqrt(low * high);
      (play(middle) > end_ns ? high : low) = middle;
    }
    play(low);
    // To explain so little, they must not first have to fill the stream's idle time.
    if (late_ns > 0 && late_ns < kUncertainEndNs && work_ns() - before_ns > 2 * late_ns) {
      play(1);
      return;
    }
    if (!was_busy) return;
    for (const TracedLaunch* launch : untimed_) {
      if (launch->placed == Placed::guessed) guesses_[launch->row].add(launch->gpu.ns());
    }
  }

  // Shortens the last run of work that began before `end_ns`, if it goes on past that.
  void squeeze(int64_t end_ns) {
    const int64_t played_ns = untimed_.back()->gpu.end_ns;
    if (played_ns <= end_ns) return;
    size_t first = untimed_.size() - 1;
    while (first > 0 &&
           (untimed_[first]->gpu.start_ns >= end_ns ||
            untimed_[first]->gpu.start_ns <= untimed_[first - 1]->gpu.end_ns + kBetweenNs))
      --first;
    const int64_t played_from_ns = untimed_[first]->gpu.start_ns;
    const int64_t from_ns = std::min(played_from_ns, end_ns);
    const double scale = static_cast<double>(end_ns - from_ns) /
                         static_cast<double>(std::max<int64_t>(1, played_ns - played_from_ns));
    for (TracedLaunch* launch : std::span(untimed_).subspan(first)) {
      for (int64_t* ns : {&launch->gpu.start_ns, &launch->gpu.end_ns})
        *ns = from_ns + std::llround(scale * static_cast<double>(*ns - played_from_ns));
    }
  }

  const Trace& trace_;
  std::vector<MeanAndMax>& guesses_;
  std::vector<TracedLaunch*> untimed_;  // since the stream's progress was last known
  int64_t free_ns_ = 0;                 // the end of the launch before those
};

}  // namespace

void place_untimed_launches(Trace& trace) {
  std::vector<MeanAndMax> guesses(trace.rows.size());
  std::unordered_map<uint16_t, StreamPlayer> streams;
  std::unordered_map<int32_t, StreamPlayer*> latest_of_thread;
  const auto apply = [&](const HostCall& call) {
    const bool has_waited = call.duration_ns > kQueuedNs;
    StreamPlayer* own = latest_of_thread[call.thread];
    // The trace does not say which stream. A program waits for the one that it has just used.
    const bool ends_own = call.kind == CallKind::stream_synchronize ||
                          (call.kind == CallKind::blocking_copy &&
                           trace.rows[call.id].kernel->direction == "device_to_host");
    if (ends_own && own != nullptr) own->finish_by(call.end_ns(), has_waited);
    if (call.kind != CallKind::device_synchronize) return;
    for (auto& [id, stream] : streams)
      stream.finish_by(call.end_ns(), has_waited && &stream == own);
  };
  auto call = trace.calls.begin();
  for (TracedLaunch& launch : trace.launches) {
    for (; call != trace.calls.end() && call->start_ns < launch.call_ns; ++call) apply(*call);
    if (trace.facts(launch).work == WorkClass::on_host) {
      launch.gpu = {launch.call_ns, launch.call_ns};
      launch.placed = Placed::timed;
      continue;
    }
    StreamPlayer& stream = streams.try_emplace(launch.stream, trace, guesses).first->second;
    stream.add(launch);
    latest_of_thread[launch.thread] = &stream;
  }
  std::for_each(call, trace.calls.end(), apply);
  for (auto& [id, stream] : streams) stream.finish_by(INT64_MAX, false);
}

}  // namespace gtime
