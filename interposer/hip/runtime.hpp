#pragma once

// The HIP runtime, libamdhip64, behind the Vendor interface.

#include <algorithm>
#include <array>
#include <functional>

#include "hip/calls.hpp"
#include "hip/graph_reader.hpp"
#include "hip/last_error.hpp"
#include "hip/stream_registry.hpp"
#include "hip/stream_teardown.hpp"
#include "hip/tracer.hpp"
#include "loader/routes.hpp"
#include "vendor/handle_names.hpp"
#include "vendor/open_captures.hpp"
#include "vendor/transfer.hpp"
#include "vendor/vendor.hpp"

namespace gtime::hip {

// The runtime can be asked for the name of either kind of kernel, but crashes if it is asked in the
// wrong way. So the handle of a module's function carries a bit that no address has.
inline constexpr uintptr_t kFunctionBit = uintptr_t{1} << 63;

inline WorkHandle stub_handle(const void* stub) { return const_cast<void*>(stub); }

inline WorkHandle function_handle(void* function) {
  const auto bits = reinterpret_cast<uintptr_t>(function);
  return function != nullptr ? reinterpret_cast<WorkHandle>(bits | kFunctionBit) : nullptr;
}

inline Shape shape_of(Dim3 grid, Dim3 block, size_t shared_bytes) {
  return {
      {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, static_cast<uint32_t>(shared_bytes)};
}

inline StreamKind kind_of(StreamHandle stream) {
  if (stream == nullptr) return StreamKind::legacy;
  return reinterpret_cast<uintptr_t>(stream) == kPerThreadStream ? StreamKind::per_thread
                                                                 : StreamKind::created;
}

// One loaded HIP runtime. Each of its devices is a context.
class Runtime final : public Vendor {
 public:
  // Wheels carry copies under other names, such as libamdhip64.so and libamdhip64-1a2b3c.so.6.
  static constexpr VendorLibrary kLibrary{"libamdhip64", "hipEventElapsedTime"};
  static constexpr Error kNoLibrary = kNoDevice;
  static constexpr const char* kIncompleteWarning =
      "this HIP runtime lacks calls that timing needs; the program runs untimed";

  // Makes no call of the runtime.
  explicit Runtime(const void* library);
  bool is_complete() const { return complete_; }

  ContextHandle current_context() const override { return context_of(current_device()); }
  bool runs_now(StreamHandle stream) override;
  bool still_runs_now(StreamHandle stream) override;
  std::optional<StreamKey> identify(StreamHandle stream) override;
  bool record(EventHandle event, StreamHandle stream) override;
  std::optional<StreamInfo> describe_stream(StreamHandle stream) override;
  ContextInfo describe_context(ContextHandle context, StreamHandle stream) override;
  std::string kernel_name(WorkHandle kernel, StreamHandle stream) override;
  bool load_kernel(WorkHandle kernel, ContextHandle context) override;
  std::optional<Resources> resources(WorkHandle kernel, ContextHandle context) override;
  NodeHandle captured_node(StreamHandle stream) override;
  size_t create_events(ContextHandle context, std::span<EventHandle> events,
                       EventKind kind) override;
  Progress query(EventHandle event) override;
  std::optional<int64_t> elapsed_ns(EventHandle from, EventHandle to) override;
  std::string fault_at(EventHandle event) override;
  Progress query_stream(ContextHandle context, StreamHandle stream) override;
  bool flush_timestamps(ContextHandle context) override;
  bool can_query_all_streams(ContextHandle context) override {
    return !streams_.has_per_thread_streams(device_of(context));
  }
  int relax_capture_mode() override;
  void restore_capture_mode(int previous) override;

  // A thread has none before its first call, which then gives it the first.
  int current_device() const { return std::max(0, calls_.hipGetStreamDeviceId(nullptr)); }
  const LastError& last_error() const { return last_error_; }
  StreamRegistry& streams() { return streams_; }
  GraphInspector& graphs() { return graphs_; }
  Tracer& tracer() { return tracer_; }

  // The runtime follows any pointer to name a function. So kernel_name has a name only for those
  // that the runtime has handed out or launched. `owner` is what they are unloaded with, or null.
  void note_function(void* function, const void* owner, const char* name) noexcept;
  void note_function_of_stub(void* function, const void* stub) noexcept {
    note_function(function, stub, calls_.hipKernelNameRef(function));
  }
  void forget_functions_of(const void* owner) noexcept;
  // Call it after a launch that the runtime has accepted, if this thread has an unnamed kernel.
  void name_launched(WorkHandle kernel) noexcept;
  static bool has_unnamed_kernel() { return unnamed_kernel_ != nullptr; }

  // Both make `destroy`, the program's call, once it is safe. The second first saves the branches'
  // records, if the device is idle.
  void destroy_streams(const std::function<void()>& destroy);
  void destroy_graph_with_branches(const std::function<void()>& destroy);

  // For a capture that has just begun on the stream.
  Capture describe_capture(StreamHandle stream) const;
  // `result` is that of hipStreamEndCapture.
  bool has_capture_ended(StreamHandle stream, Error result) const;

  // For a handle that the runtime has accepted, of either kind. Empty if unknown.
  std::string name_of_accepted(void* stub_or_function) const;
  std::optional<Resources> resources_of_accepted(void* stub_or_function) const;
  Location locate(const void* address) const;
  bool is_capturing(StreamHandle stream) const;
  // Runs `work` to its end on a thread that has a last error of its own. Throws std::system_error.
  void run_on_other_thread(const std::function<void()>& work) const;

  // While it is set, this thread's launch runs at once even on a stream that is being captured.
  static constinit inline thread_local bool launch_ignores_capture = false;

 private:
  class CurrentDevice;

  ContextHandle context_of(int device) const {
    return const_cast<char*>(&contexts_[device % contexts_.size()]);
  }
  int device_of(ContextHandle context) const {
    return static_cast<int>(static_cast<const char*>(context) - contexts_.data());
  }
  bool succeeded(Error result) const { return last_error_.succeeded(result); }
  Progress progress_of(Error result) const {
    if (result == kNotReady) return Progress::pending;
    return succeeded(result) ? Progress::finished : Progress::failed;
  }
  std::optional<Resources> resources_of_function(void* function) const;
  std::optional<uint32_t> multiprocessors_in_mask(StreamHandle stream) const;
  Device describe_device(int device) const;
  std::string uuid_of(int device) const;
  bool launches_block() const;
  int32_t max_queued_pairs() const;

  static constinit inline thread_local WorkHandle unnamed_kernel_ = nullptr;

  Calls calls_;
  bool complete_ = true;
  bool simulated_ = false;
  LastError last_error_{calls_};
  StreamRegistry streams_;
  StreamTeardown teardown_;
  Tracer tracer_;
  HandleNames function_names_;
  GraphInspector graphs_{*this, calls_, tracer_.record_names()};
  std::array<char, 1024> contexts_{};  // only their addresses are used
};

}  // namespace gtime::hip
