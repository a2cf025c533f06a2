#include "hip/tracer.hpp"

#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <utility>

#include "config/settings.hpp"
#include "hip/stream_teardown.hpp"
#include "loader/link_chain.hpp"
#include "os/host.hpp"
#include "startup/attachment.hpp"
#include "vendor/late_start.hpp"

namespace gtime::hip {
namespace {

// A correlation id of gtime's has these bits, the device, and the number of the call. While there
// is another tracer, that number gives up its room to the low half of the other's id.
constexpr uint64_t kOwnBit = uint64_t{1} << 63;
constexpr uint64_t kSharedBit = uint64_t{1} << 62;
constexpr int kDeviceShift = 55;
constexpr uint64_t kCallMask = (uint64_t{1} << kDeviceShift) - 1;

// A thread takes a block of numbers, since a locked instruction would wait for its last launch.
constexpr uint64_t kCallsPerBlock = 256;
constinit std::atomic<uint64_t> numbered_calls = 0;

// Tracers count their ids up, so a recent one supplies the high half.
constinit std::atomic<uint64_t> others_recent_id = 0;

uint64_t others_id_in(uint64_t id) {
  const uint64_t recent = others_recent_id.load(std::memory_order_relaxed);
  return static_cast<uint32_t>(id) == 0 ? 0 : recent + static_cast<int32_t>(id - recent);
}

// A callback gets no argument that tells the runtime.
constinit std::array<std::atomic<Tracer*>, graph_signals::kMaxRuntimes> tracers{};

bool was_tested_on(int version) {
  constexpr std::array kTested = {version_of(5, 7), version_of(6, 0), version_of(6, 1),
                                  version_of(6, 3), version_of(6, 4), version_of(7, 2)};
  return std::ranges::count(kTested, version - version % version_of(0, 1)) > 0;
}

bool is_set(const char* variable) { return !find_variable(environ, variable).value_or("").empty(); }

// By how much CLOCK_BOOTTIME is ahead. `known_ns` stays while it fits, so that times are exact.
int64_t suspended_ns(int64_t known_ns) {
  const int64_t before_ns = monotonic_now_ns();
  timespec boot{};
  clock_gettime(CLOCK_BOOTTIME, &boot);
  const int64_t after_ns = monotonic_now_ns();
  const int64_t boot_ns = boot.tv_sec * 1'000'000'000 + boot.tv_nsec;
  return std::clamp(known_ns, boot_ns - after_ns, boot_ns - before_ns);
}

}  // namespace

Tracer::Tracer(const void* library, const Calls& calls)
    : library_(library),
      calls_(calls),
      record_names_(
          reinterpret_cast<RecordNames::Demangle*>(find_in_library(library, "__cxa_demangle"))) {}

const char* Tracer::why_never(int version) const {
  const Settings& settings = current_settings();
  if (settings.timing == TimingMode::events) return "--timing events";
  if (calls_.hipRegisterTracerCallback == nullptr) return "this release of ROCm has none";
  // Another tracer may have the callback, which cannot be read.
  if (began_late) return "gtime began late";
  if (is_set("GPU_CLR_PROFILE")) return "the runtime's own profiler is on";
  if (is_set("ROC_GLOBAL_CU_MASK") || is_set("HSA_CU_MASK")) return kHasMasks;
  if (settings.timing == TimingMode::stamps) return nullptr;
  // Records come too late to tell which kernel is running.
  if (settings.hang_after_ns) return "--hang-after";
  if (was_tested_on(version)) return nullptr;
  return "gtime was not tested on this release of ROCm; --timing stamps uses them";
}

Timestamps* Tracer::open(int device, int version, std::string& why_not) {
  const std::lock_guard lock(mutex_);
  const char* cause = why_off_ != nullptr ? why_off_.load() : why_never(version);
  if (cause == nullptr && !is_registered_) {
    api_callbacks_offset_ = api_callbacks_offset_for(version);
    is_registered_ = take_callback(version);
  }
  if (cause == nullptr && (!is_registered_ || std::cmp_greater_equal(device, kMaxDevices)))
    cause = "too many runtimes or devices";
  if (cause != nullptr) {
    why_not = cause;
    return nullptr;
  }
  if (devices_[device] == nullptr)
    devices_[device] = new Device(*this, static_cast<uint8_t>(device), version);
  return devices_[device];
}

bool Tracer::take_callback(int version) {
  static constexpr auto kCallbacks = []<size_t... Index>(std::index_sequence<Index...>) {
    return std::array{&callback<Index>...};
  }
  (std::make_index_sequence<tracers.size()>());
  for (size_t i = 0; i < tracers.size(); ++i) {
    Tracer* none = nullptr;
    if (!tracers[i].compare_exchange_strong(none, this)) continue;
    if (graph_signals::are_needed_on(version))
      graph_signals::wrap_imports(*static_cast<const link_map*>(library_), i);
    if (StreamTeardown::is_needed_for_graphs_on(version))
      StreamTeardown::wrap_imports(*static_cast<const link_map*>(library_), i);
    calls_.hipRegisterTracerCallback(kCallbacks[i]);
    return true;
  }
  return false;
}

void Tracer::turn_off(const char* cause) {
  for (Device* device : devices_) {
    if (device != nullptr && why_off_ == nullptr) device->set_awaited(true);
  }
  const char* none = nullptr;
  why_off_.compare_exchange_strong(none, cause);
}

void Tracer::register_other(TracerCallback other, const std::function<void()>& real) {
  const std::lock_guard lock(mutex_);
  other_ = other;
  if (!is_registered_) real();
}

template <size_t Index>
int Tracer::callback(uint32_t domain, uint32_t operation, void* data) {
  Tracer& tracer = *tracers[Index].load(std::memory_order_acquire);
  const bool has_data = reinterpret_cast<uintptr_t>(data) >= kFirstRecordAddress;
  if (domain == kApiDomain) graph_signals::note_api_call();
  if (domain == kApiDomain && has_data && thread_.wants_records && !thread_.is_in_api_call)
    return tracer.on_api_call(operation, data);
  if (domain == kCommandDomain && has_data)
    return tracer.on_record(operation, *static_cast<CommandRecord*>(data));
  const TracerCallback other = tracer.other_.load(std::memory_order_acquire);
  const int answer = other != nullptr ? other(domain, operation, data) : kDisabled;
  if (domain != kCommandDomain || data != nullptr) return answer;
  return tracer.is_enabled(operation) ? kEnabled : answer;
}

// The runtime gives each command of this call the id that it finds in `trace_data` afterwards.
int Tracer::on_api_call(uint32_t call, void* trace_data) {
  Thread& thread = thread_;
  // A call within this one would clear the id as it returns.
  thread.is_in_api_call = true;
  auto& id = *static_cast<uint64_t*>(trace_data);
  auto& callbacks =
      *reinterpret_cast<ApiCallbacks*>(static_cast<char*>(trace_data) + api_callbacks_offset_);
  const TracerCallback other = other_.load(std::memory_order_acquire);
  const bool is_traced = other != nullptr && other(kApiDomain, call, trace_data) == kEnabled;
  if (thread.last_call % kCallsPerBlock == 0) thread.last_call = numbered_calls += kCallsPerBlock;
  uint64_t number = ++thread.last_call;
  if (other != nullptr) number = number << 32 | (is_traced ? static_cast<uint32_t>(id) : 0);
  if (is_traced) {
    others_recent_id.store(id, std::memory_order_relaxed);
    thread.others_on_enter = std::exchange(callbacks.on_enter, [](uint32_t same, void* data) {
      *static_cast<uint64_t*>(data) = others_id_in(thread_.correlation_id);
      if (thread_.others_on_enter != nullptr) thread_.others_on_enter(same, data);
    });
  } else {
    // Another tool's hook may make other calls ahead of the launch.
    callbacks = {.on_exit = [](uint32_t, void*) { thread_.is_in_api_call = false; }};
  }
  id = thread.correlation_id = kOwnBit | (other != nullptr ? kSharedBit : 0) |
                               uint64_t{thread.device} << kDeviceShift | (number & kCallMask);
  return kEnabled;
}

// The runtime asks as it makes a command. About dispatches, it asks again before any record.
bool Tracer::is_enabled(uint32_t operation) {
  Thread& thread = thread_;
  if (operation == kCopy) {
    if (!thread.wants_records || !thread.wants_copies) return false;
    ++thread.copies;
    return true;
  }
  if (operation != kDispatch) return false;
  thread.is_first_record = true;
  const bool is_graph = thread.work == Work::graph;
  if (is_graph && thread.wants_records && !has_timed_graph_) has_timed_graph_ = true;
  graph_signals::note_dispatch_question(is_graph && has_timed_graph_);
  if (is_graph) return has_timed_graph_;
  if (thread.wants_records) return true;
  if (std::exchange(thread.work, Work::other) == Work::kernel) return false;
  return why_off_.load(std::memory_order_relaxed) == nullptr || has_timed_graph_ ||
         awaits_records();
}

bool Tracer::awaits_records() const {
  return std::ranges::any_of(
      devices_, [](const Device* device) { return device != nullptr && device->is_awaited(); });
}

int Tracer::on_record(uint32_t operation, CommandRecord& record) {
  graph_signals::note_record();
  const uint64_t id = record.correlation_id;
  Device* device =
      (id & kOwnBit) != 0 ? devices_[(id >> kDeviceShift) % kMaxDevices].load() : nullptr;
  if (device != nullptr && operation <= kCopy) device->add(record);
  const TracerCallback other = other_.load(std::memory_order_acquire);
  // It would have had no record of a command from before its time.
  if (other == nullptr || (device != nullptr && (id & kSharedBit) == 0)) return kEnabled;
  if (device != nullptr) record.correlation_id = others_id_in(id);
  const int answer = other(kCommandDomain, operation, &record);
  // The runtime uses it again for a graph's next kernel.
  record.correlation_id = id;
  return answer;
}

void Tracer::Device::begin_call(bool is_kernel) {
  Thread& thread = thread_;
  thread.correlation_id = 0;
  thread.copies = 0;
  thread.device = ordinal_;
  thread.wants_records = true;
  thread.wants_copies = !is_kernel;
  thread.is_in_api_call = false;
}

Timestamps::Call Tracer::Device::end_call(bool has_succeeded) {
  thread_.wants_records = false;
  if (has_succeeded && thread_.correlation_id == 0)
    tracer_.turn_off("another tool has taken the runtime's callback");
  return {thread_.correlation_id, thread_.copies};
}

void Tracer::Device::add(const CommandRecord& record) {
  const bool is_kernel = record.operation == kDispatch;
  const ActivityRecord activity{
      .correlation_id = record.correlation_id,
      .name = is_kernel && record.kernel_name != nullptr ? hash_of_name(record.kernel_name) : 0,
      .begin_ns = static_cast<int64_t>(record.begin_ns),
      .end_ns = static_cast<int64_t>(record.end_ns),
      .is_kernel = is_kernel,
      .ends_graph = record.command == kGraphPacketsCommand};
  const std::lock_guard lock(mutex_);
  try {
    if (record.command != kGraphPacketsCommand) return records_.push_back(activity);
    if (std::exchange(thread_.is_first_record, false))
      graph_packets_.begin(record.correlation_id, graph_signals::last_asked_time());
    graph_packets_.add(activity);
  } catch (const std::bad_alloc&) {
    // Its launch is reported as having had no record.
  }
}

void Tracer::Device::take_records(std::vector<ActivityRecord>& records) {
  {
    const std::lock_guard lock(mutex_);
    records.swap(records_);
    graph_packets_.take_complete(monotonic_now_ns(), records);
  }
  if (records.empty()) return;
  tracer_.record_names_.restore(records);
  suspended_ns_ = suspended_ns(suspended_ns_);
  for (ActivityRecord& record : records) {
    record.begin_ns -= suspended_ns_;
    record.end_ns -= suspended_ns_;
  }
}

void Tracer::Device::set_awaited(bool is_awaited) {
  if (is_awaited) {
    awaited_passes_ = 2;
  } else if (awaited_passes_ > 0) {
    --awaited_passes_;
  }
}

}  // namespace gtime::hip
