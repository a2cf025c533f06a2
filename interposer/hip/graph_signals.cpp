#include "hip/graph_signals.hpp"

#include <array>
#include <atomic>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "loader/rebind.hpp"

namespace gtime::hip::graph_signals {
namespace {

using Signal = uint64_t;

// The signals that are shown as busy.
class HeldSignals {
 public:
  static bool has_any() { return has_any_.load(std::memory_order_relaxed); }
  // Never destroyed: the runtime outlives the shim's destructors.
  static HeldSignals& all() {
    static auto* signals = new HeldSignals;
    return *signals;
  }

  void hold(Signal signal) {
    const std::lock_guard lock(mutex_);
    busy_reads_left_[signal] = kMostBusyReads;
    has_any_ = true;
  }
  void release(Signal signal) {
    const std::lock_guard lock(mutex_);
    busy_reads_left_.erase(signal);
    has_any_ = !busy_reads_left_.empty();
  }
  bool holds(Signal signal) {
    const std::lock_guard lock(mutex_);
    return busy_reads_left_.contains(signal);
  }
  bool shows_as_busy(Signal signal) {
    const std::lock_guard lock(mutex_);
    const auto held = busy_reads_left_.find(signal);
    if (held == busy_reads_left_.end()) return false;
    if (--held->second == 0) busy_reads_left_.erase(held);
    return true;
  }

 private:
  // So that one whose time is never read holds nothing up for good.
  static constexpr int kMostBusyReads = 4096;
  static constinit inline std::atomic<bool> has_any_ = false;

  std::mutex mutex_;
  std::unordered_map<Signal, int> busy_reads_left_;
};

// A graph launch asks about dispatches as it makes its command, and after it has armed each signal.
enum class LaunchStage : uint8_t { before_command, before_first_signal, past_first_signal };

struct Thread {
  DispatchTime last_asked;
  Signal last_armed;
  Signal held_and_read;
  LaunchStage stage;
  bool is_last_asked_new;
  // The runtime's own thread must see the truth, or it would wait for the signal again.
  bool is_the_programs;
};
constinit thread_local Thread this_thread{};

struct RealFunctions {
  std::atomic<void*> get_dispatch_time, load, arm;
};
constinit std::array<RealFunctions, kMaxRuntimes> real_functions{};

template <class Function>
Function* real(const std::atomic<void*>& function) {
  return reinterpret_cast<Function*>(function.load(std::memory_order_relaxed));
}

template <size_t Index>
struct Wrappers {
  static int get_dispatch_time(uint64_t agent, Signal signal, DispatchTime* time) {
    const int status = real<decltype(get_dispatch_time)>(real_functions[Index].get_dispatch_time)(
        agent, signal, time);
    this_thread.last_asked = *time;
    this_thread.is_last_asked_new = status == 0;
    if (HeldSignals::has_any() && HeldSignals::all().holds(signal))
      this_thread.held_and_read = signal;
    return status;
  }

  static int64_t load(Signal signal) {
    const int64_t value = real<decltype(load)>(real_functions[Index].load)(signal);
    const bool may_be_held = value == 0 && HeldSignals::has_any() && this_thread.is_the_programs;
    return may_be_held && HeldSignals::all().shows_as_busy(signal) ? 1 : value;
  }

  static void arm(Signal signal, int64_t value) {
    this_thread.last_armed = signal;
    real<decltype(arm)>(real_functions[Index].arm)(signal, value);
  }

  static void install(const link_map& runtime) {
    RealFunctions& reals = real_functions[Index];
    wrap_import(runtime, "hsa_amd_profiling_get_dispatch_time",
                reinterpret_cast<void*>(get_dispatch_time), reals.get_dispatch_time);
    wrap_import(runtime, "hsa_signal_load_relaxed", reinterpret_cast<void*>(load), reals.load);
    wrap_import(runtime, "hsa_signal_silent_store_relaxed", reinterpret_cast<void*>(arm),
                reals.arm);
  }
};

}  // namespace

void wrap_imports(const link_map& runtime, size_t index) {
  [&]<size_t... Index>(std::index_sequence<Index...>) {
    std::array{&Wrappers<Index>::install...}[index](runtime);
  }
  (std::make_index_sequence<kMaxRuntimes>());
}

void note_api_call() { this_thread.is_the_programs = true; }

void note_dispatch_question(bool is_in_traced_graph_launch) {
  Thread& thread = this_thread;
  if (!std::exchange(thread.is_last_asked_new, false)) thread.last_asked = {};
  // All times of its command have been read by now.
  if (thread.held_and_read != 0) HeldSignals::all().release(std::exchange(thread.held_and_read, 0));
  const Signal armed = std::exchange(thread.last_armed, 0);
  if (!is_in_traced_graph_launch) return;
  if (thread.stage == LaunchStage::before_command) {
    thread.stage = LaunchStage::before_first_signal;
  } else if (thread.stage == LaunchStage::before_first_signal && armed != 0) {
    thread.stage = LaunchStage::past_first_signal;
    try {
      HeldSignals::all().hold(armed);
    } catch (const std::bad_alloc&) {
      // The runtime is about to run out too.
    }
  }
}

void note_graph_launch() { this_thread.stage = LaunchStage::before_command; }

void note_record() { this_thread.is_the_programs = false; }

DispatchTime last_asked_time() { return this_thread.last_asked; }

}  // namespace gtime::hip::graph_signals
