#pragma once

// Takes the begin and end of each dispatch and copy from the HIP runtime, as roctracer does. The
// runtime has room for one tracer's callback, so this one passes all on to the program's own.
// docs/internals/hip.md describes the protocol, and how the releases differ.

#include <array>
#include <atomic>
#include <functional>
#include <mutex>
#include <string>

#include "hip/calls.hpp"
#include "hip/graph_packets.hpp"
#include "hip/graph_signals.hpp"
#include "hip/record_names.hpp"

namespace gtime::hip {

// Of one loaded runtime. Thread-safe.
class Tracer {
 public:
  Tracer(const void* library, const Calls& calls);

  // Registers the callback if it has not been. Null, with the reason in `why_not`, if the device's
  // launches are to get events.
  Timestamps* open(int device, int version, std::string& why_not);
  // With them, AMD has seen a tracer's callback hang the runtime.
  static constexpr const char* kHasMasks = "the program uses CU masks";
  // For good. `cause` must last.
  void turn_off(const char* cause);
  // For the program's call, which `real` makes while the callback is not gtime's.
  void register_other(TracerCallback other, const std::function<void()>& real);

  bool has_timed_graph() const { return has_timed_graph_; }
  // A graph's end has taken the records of its branches with it.
  void note_dropped_branches() { ++dropped_branches_; }
  bool is_registered() const { return is_registered_; }
  RecordNames& record_names() { return record_names_; }

  // Makes a call that launches a kernel or a graph. Unless its records were asked for, the runtime
  // is spared the timestamps.
  enum class Work : uint8_t { other, kernel, graph };
  template <class Call>
  [[gnu::always_inline]] static Error launch(Work work, const Call& call) {
    if (work == Work::graph) graph_signals::note_graph_launch();
    thread_.work = work;
    const Error result = call();
    thread_.work = Work::other;
    return result;
  }

 private:
  class Device final : public Timestamps {
   public:
    Device(Tracer& tracer, uint8_t ordinal, int version)
        : tracer_(tracer), ordinal_(ordinal), graph_packets_(version) {}

    const char* why_off() const override {
      return tracer_.why_off_.load(std::memory_order_relaxed);
    }
    // A program may well discard a graph or two as it starts.
    bool loses_branches() const override { return tracer_.dropped_branches_ > 2; }
    void begin_call(bool is_kernel) override;
    Call end_call(bool has_succeeded) override;
    void take_records(std::vector<ActivityRecord>& records) override;
    void set_awaited(bool is_awaited) override;

    void add(const CommandRecord& record);
    bool is_awaited() const { return awaited_passes_ > 0; }

   private:
    Tracer& tracer_;
    const uint8_t ordinal_;
    // For how many more passes of the drain thread. One may have missed the latest launch.
    // Launching threads read none of the rest.
    alignas(64) std::atomic<int> awaited_passes_ = 0;
    std::mutex mutex_;
    std::vector<ActivityRecord> records_;
    GraphPackets graph_packets_;
    int64_t suspended_ns_ = 0;  // the drain thread's own
  };

  // All zero for a thread that has made no call.
  struct Thread {
    uint64_t correlation_id;
    ApiCallbacks::Function others_on_enter;
    uint64_t last_call;
    uint32_t copies;
    uint8_t device;
    Work work;
    bool wants_records;
    bool wants_copies;
    bool is_in_api_call;
    bool is_first_record;  // since the last question about dispatches
  };

  static constexpr size_t kMaxDevices = 128;

  template <size_t Index>
  static int callback(uint32_t domain, uint32_t operation, void* data);
  const char* why_never(int version) const;
  bool take_callback(int version);
  int on_api_call(uint32_t call, void* trace_data);
  bool is_enabled(uint32_t operation);
  bool awaits_records() const;
  int on_record(uint32_t operation, CommandRecord& record);

  static constinit inline thread_local Thread thread_{};

  const void* const library_;
  const Calls& calls_;
  RecordNames record_names_;
  std::atomic<TracerCallback> other_ = nullptr;
  std::atomic<const char*> why_off_ = nullptr;
  // A graph's packets keep the signals of a launch with timestamps, and only another such launch
  // replaces them.
  std::atomic<bool> has_timed_graph_ = false;
  std::atomic<uint32_t> dropped_branches_ = 0;
  size_t api_callbacks_offset_ = 0;
  std::array<std::atomic<Device*>, kMaxDevices> devices_{};
  std::mutex mutex_;
  std::atomic<bool> is_registered_ = false;
};

}  // namespace gtime::hip
