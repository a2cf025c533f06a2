#include "trace/python_sampler.hpp"

#include <algorithm>

#include "base/tick_clock.hpp"
#include "names/python_files.hpp"
#include "os/host.hpp"
#include "vendor/generation.hpp"

namespace gtime {
namespace {

constexpr int64_t kMeanSleepNs = 2'000'000;
constexpr int64_t kLongestSleepNs = 32'000'000;
constexpr double kShortestPauseNs = 50'000;
// A pause is sampled ever more rarely as it goes on: it may be a compiler's minutes.
constexpr int64_t kPausePerInterval = 8;
// The thread takes no more than 2% of a core.
constexpr int64_t kSleepPerWork = 50;

// What a library does within a call tells the user nothing, and would fill the table of stacks.
void drop_library_frames(std::vector<PythonFrame>& frames) {
  constexpr ptrdiff_t kKeptFrames = 2;
  const auto innermost_own = std::ranges::min_element(
      frames, {}, [](const PythonFrame& frame) { return owner_of_python_file(frame.file); });
  frames.erase(frames.begin(),
               innermost_own - std::min(kKeptFrames, innermost_own - frames.begin()));
}

}  // namespace

void PythonSampler::start(const PythonStack& python) noexcept {
  if (is_asked_ || is_asked_.exchange(true)) return;
  python_ = python;
  try {
    thread_.start("gtime-python", [this] { return pass(); });
  } catch (const std::exception&) {
    // Idle time is then put down to the launch that ends it.
  }
}

PollingThread::Sleep PythonSampler::pass() try {
  if (is_stopped_) return std::nullopt;
  if (Generation::is_bypass(Generation::now())) return std::chrono::nanoseconds(kLongestSleepNs);
  if (!memory_) {
    // The program could close a pipe in its own table, and reuse the number.
    if (!unshare_descriptors(0)) return std::nullopt;
    memory_.emplace();
    ns_per_tick_ = TickClock::measure_ns_per_tick();
  }
  int64_t last_call_ticks = 0;
  for (ThreadBuffer* buffer = buffers_.first(); buffer != nullptr; buffer = buffer->next())
    last_call_ticks = std::max(last_call_ticks, buffer->calls.last_call_ticks.load(kRelaxed));
  const auto ns_of = [&](int64_t ticks) { return static_cast<double>(ticks) * ns_per_tick_; };
  const int64_t now = read_ticks();
  const int64_t pause = now - last_call_ticks;
  if (ns_of(pause) > kShortestPauseNs && now - sampled_ticks_ >= pause / kPausePerInterval) {
    sampled_ticks_ = now;
    for (ThreadBuffer* buffer = buffers_.first(); buffer != nullptr; buffer = buffer->next())
      sample(buffer->calls);
  }
  const auto mean_ns =
      std::max(std::clamp(static_cast<int64_t>(ns_of(pause / kPausePerInterval)), kMeanSleepNs,
                          kLongestSleepNs),
               std::min(kLongestSleepNs * 8,
                        kSleepPerWork * static_cast<int64_t>(ns_of(read_ticks() - now))));
  // At random, or it could keep in time with the program's steps.
  return std::chrono::nanoseconds(mean_ns / 2 + random_.below(static_cast<uint32_t>(mean_ns)));
} catch (const std::exception&) {
  return std::nullopt;
}

void PythonSampler::sample(const CallRing& calls) {
  const uintptr_t thread_state = calls.python_thread;
  if (thread_state == 0 || calls.is_blocked) return;
  HostCall sample{.start_ns = monotonic_now_ns(), .thread = calls.thread, .kind = CallKind::sample};
  RawStack stack{.python_state = PythonState::read};
  try {
    stack.python = python_.frames_of(thread_state, *memory_);
  } catch (const BadMemory&) {
    return;
  }
  if (stack.python.empty()) return;
  drop_library_frames(stack.python);
  sample.stack = static_cast<uint16_t>(stacks_.intern(stack));
  if (sample.stack != 0) results_.add_calls({&sample, 1});
}

}  // namespace gtime
