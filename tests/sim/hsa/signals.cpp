// Signals as the host sees them: loads, stores, waits, timestamps and handlers.

#include <semaphore.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "api.h"
#include "queues.h"
#include "timeline.h"

namespace gtime::sim::hsa {
namespace {

// Calls the runtime back, on one thread, when conditions come to hold.
class Handlers {
 public:
  struct Handler {
    Condition condition;
    hsa_amd_signal_handler function;
    void* argument;
  };

  Handlers() {
    sem_init(&unpark_, 0, 0);
    start_thread("sim-hsa-handler", serve, this);
  }

  void add(const Handler& handler) {
    handler.condition.signal->retain();
    bool was_parked = false;
    {
      const std::lock_guard guard(lock_);
      arrivals_.push_back(handler);
      was_parked = std::exchange(parked_, false);
    }
    if (was_parked) sem_post(&unpark_);
  }

  // Returns when those that are due have run, or after a tenth of a second.
  void catch_up() {
    const uint64_t first = polls_;
    for (int naps = 0; naps < 500 && polls_ < first + 2 && !is_parked(); ++naps) nap(kPollNs);
  }

 private:
  // HIP 5.2 adds a handler in every event record, where waking a thread would be a system call. So
  // the thread polls while handlers are about, and parks only once they have stopped coming.
  static constexpr int64_t kPollNs = 200'000;
  static constexpr int kIdlePollsBeforeParking = 100;

  static void* serve(void* self) {
    auto& handlers = *static_cast<Handlers*>(self);
    for (;;) {
      for (int idle_polls = 0; idle_polls < kIdlePollsBeforeParking;) {
        idle_polls = handlers.poll() ? 0 : idle_polls + 1;
        ++handlers.polls_;
        nap(kPollNs);
      }
      handlers.park();
    }
  }

  // Returns whether there was any handler to consider.
  bool poll() {
    {
      const std::lock_guard guard(lock_);
      waiting_.insert(waiting_.end(), arrivals_.begin(), arrivals_.end());
      arrivals_.clear();
    }
    if (waiting_.empty()) return false;
    timeline().catch_up();
    // Newest first: if one is found due, so are the older ones of its queue, and none is overtaken.
    std::vector<Handler> due;
    for (size_t index = waiting_.size(); index-- > 0;) {
      Handler& handler = waiting_[index];
      if (handler.condition.holds()) due.push_back(std::exchange(handler, {}));
    }
    std::erase_if(waiting_, [](const Handler& handler) { return handler.function == nullptr; });
    for (; !due.empty(); due.pop_back()) call(due.back());
    return true;
  }

  void call(const Handler& handler) {
    Signal& signal = *handler.condition.signal;
    const bool wanted_again = handler.function(signal.value, handler.argument);
    if (wanted_again) add(handler);
    signal.release();
  }

  bool is_parked() {
    const std::lock_guard guard(lock_);
    return parked_;
  }

  void park() {
    {
      const std::lock_guard guard(lock_);
      if (!arrivals_.empty()) return;
      parked_ = true;
    }
    while (sem_wait(&unpark_) != 0) {
    }
  }

  SpinLock lock_;
  std::vector<Handler> arrivals_;
  bool parked_ = false;
  std::atomic<uint64_t> polls_ = 0;
  sem_t unpark_{};
  std::vector<Handler> waiting_;  // the thread's own
};

Handlers& handlers() {
  static auto* const only = new Handlers;
  return *only;
}

Signal& signal_of(hsa_signal_t signal) { return *object_of<Signal>(signal); }

hsa_signal_value_t load(const Signal& signal) {
  // With no command naming it, no passage of time can change it.
  if (signal.owners.load(std::memory_order_acquire) > 1) timeline().catch_up();
  return signal.value.load(std::memory_order_acquire);
}

void store(Signal& signal, hsa_signal_value_t value) {
  if (signal.doorbell_of != nullptr) {
    ring_doorbell(*signal.doorbell_of, value);
  } else {
    timeline().store(signal, value);
  }
}

// Nothing wakes a waiter, since that would cost the other thread a system call. It naps until the
// next command ends, but looks up now and then in case the host has changed the signal.
int64_t nap_length_ns(int64_t time_ns, int64_t waited_ns) {
  constexpr int64_t kShortestNs = 20'000;
  constexpr int64_t kLongestNs = 10'000'000;
  return std::clamp(std::min(timeline().next_change_ns() - time_ns, waited_ns / 8), kShortestNs,
                    kLongestNs);
}

template <typename Times>
hsa_status_t read_times(hsa_signal_t handle, Times* times) {
  const Signal& signal = signal_of(handle);
  load(signal);
  times->start = signal.start_ns;
  times->end = signal.end_ns;
  return HSA_STATUS_SUCCESS;
}

}  // namespace

void run_due_handlers() { handlers().catch_up(); }

extern "C" {

hsa_status_t hsa_signal_create(hsa_signal_value_t value, uint32_t, const hsa_agent_t*,
                               hsa_signal_t* result) {
  *result = {handle_of(new Signal{.value = value})};
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_signal_create(hsa_signal_value_t value, uint32_t, const hsa_agent_t*, uint64_t,
                                   hsa_signal_t* result) {
  return hsa_signal_create(value, 0, nullptr, result);
}

hsa_status_t hsa_signal_destroy(hsa_signal_t signal) {
  if (signal.handle == 0) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  signal_of(signal).release();
  return HSA_STATUS_SUCCESS;
}

hsa_signal_value_t hsa_signal_load_relaxed(hsa_signal_t signal) { return load(signal_of(signal)); }

void hsa_signal_store_relaxed(hsa_signal_t signal, hsa_signal_value_t value) {
  store(signal_of(signal), value);
}

void hsa_signal_store_screlease(hsa_signal_t signal, hsa_signal_value_t value) {
  store(signal_of(signal), value);
}

void hsa_signal_silent_store_relaxed(hsa_signal_t signal, hsa_signal_value_t value) {
  store(signal_of(signal), value);
}

void hsa_signal_add_relaxed(hsa_signal_t signal, hsa_signal_value_t amount) {
  timeline().add(signal_of(signal), amount);
}

void hsa_signal_subtract_relaxed(hsa_signal_t signal, hsa_signal_value_t amount) {
  timeline().add(signal_of(signal), -amount);
}

hsa_status_t hsa_amd_signal_value_pointer(hsa_signal_t signal,
                                          volatile hsa_signal_value_t** result) {
  *result = reinterpret_cast<hsa_signal_value_t*>(&signal_of(signal).value);
  return HSA_STATUS_SUCCESS;
}

hsa_signal_value_t hsa_signal_wait_scacquire(hsa_signal_t signal, hsa_signal_condition_t relation,
                                             hsa_signal_value_t operand, uint64_t timeout_ns,
                                             hsa_wait_state_t) {
  // The runtime asks for endless active waits, which would take a core from the test.
  constexpr int64_t kSpinNs = 100'000;
  const Condition condition{&signal_of(signal), relation, operand};
  const int64_t began_ns = now_ns();
  for (;;) {
    const hsa_signal_value_t value = load(*condition.signal);
    if (condition.holds_for(value)) return value;
    const int64_t time_ns = now_ns();
    const int64_t waited_ns = time_ns - began_ns;
    if (static_cast<uint64_t>(waited_ns) >= timeout_ns) return value;
    if (waited_ns > kSpinNs) nap(nap_length_ns(time_ns, waited_ns));
  }
}

hsa_status_t hsa_amd_signal_async_handler(hsa_signal_t signal, hsa_signal_condition_t relation,
                                          hsa_signal_value_t operand,
                                          hsa_amd_signal_handler function, void* argument) {
  handlers().add({{&signal_of(signal), relation, operand}, function, argument});
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_profiling_get_dispatch_time(hsa_agent_t, hsa_signal_t signal,
                                                 hsa_amd_profiling_dispatch_time_t* times) {
  return read_times(signal, times);
}

hsa_status_t hsa_amd_profiling_get_async_copy_time(hsa_signal_t signal,
                                                   hsa_amd_profiling_async_copy_time_t* times) {
  return read_times(signal, times);
}

}  // extern "C"
}  // namespace gtime::sim::hsa
