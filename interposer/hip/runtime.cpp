#include "hip/runtime.hpp"

#include <bit>
#include <cctype>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "base/guards.hpp"
#include "base/threads.hpp"
#include "hip_abi/names.hpp"
#include "loader/link_chain.hpp"
#include "session/session.hpp"
#include "startup/startup.hpp"
#include "vendor/generation.hpp"

namespace gtime::hip {
namespace {

// Null for a stub.
void* function_in(WorkHandle kernel) {
  const auto bits = reinterpret_cast<uintptr_t>(kernel);
  return (bits & kFunctionBit) != 0 ? reinterpret_cast<void*>(bits ^ kFunctionBit) : nullptr;
}

bool is_in_a_library(const void* address) { return object_containing(address).has_value(); }

}  // namespace

// Makes a device the thread's own for a while. Before ROCm 7 a launch can go to another's stream.
class Runtime::CurrentDevice {
 public:
  CurrentDevice(const Runtime& runtime, ContextHandle context)
      : runtime_(runtime), previous_(runtime.current_device()) {
    const int device = runtime.device_of(context);
    current_ = device == previous_;
    switched_ = !current_ && runtime.succeeded(runtime.calls_.hipSetDevice(device));
  }
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice() {
    if (switched_) runtime_.succeeded(runtime_.calls_.hipSetDevice(previous_));
  }
  explicit operator bool() const { return current_ || switched_; }

 private:
  const Runtime& runtime_;
  int previous_;
  bool current_;
  bool switched_;
};

Runtime::Runtime(const void* library) : tracer_(library, calls_) {
#define GTIME_FIND(name) find_function(library, #name, calls_.name);
#define GTIME_REQUIRE(name) complete_ &= GTIME_FIND(name)
  GTIME_HIP_REQUIRED(GTIME_REQUIRE)
  GTIME_HIP_OPTIONAL(GTIME_FIND)
  simulated_ = find_in_library(library, "gtime_simulated_gpu") != nullptr;
}

bool Runtime::runs_now(StreamHandle stream) {
  last_error_.note();
  // The null stream cannot be captured, and asking about it fails while a blocking stream is.
  int device = 0;
  if (stream == nullptr || launch_ignores_capture) return succeeded(calls_.hipGetDevice(&device));
  int status = kCaptureStatusNone;
  return succeeded(calls_.hipStreamIsCapturing(stream, &status)) && status == kCaptureStatusNone;
}

bool Runtime::is_capturing(StreamHandle stream) const {
  if (stream == nullptr) return false;
  last_error_.note();
  int status = kCaptureStatusNone;
  return succeeded(calls_.hipStreamIsCapturing(stream, &status)) && status != kCaptureStatusNone;
}

Capture Runtime::describe_capture(StreamHandle stream) const {
  const StreamKind kind = kind_of(stream);
  const int device =
      kind == StreamKind::created ? calls_.hipGetStreamDeviceId(stream) : current_device();
  return {.vendor = this,
          .stream = stream,
          .is_on_per_thread_stream = kind == StreamKind::per_thread,
          .context = context_of(std::max(0, device))};
}

// Before ROCm 7, asking would wipe out the error, and any other error leaves the capture open.
bool Runtime::has_capture_ended(StreamHandle stream, Error result) const {
  return result == kSuccess || result == kCaptureInvalidated ||
         (last_error_.version() >= version_of(7, 0) && !is_capturing(stream));
}

// Every call that begins a capture has a hook, and asking would take the lock of all streams.
bool Runtime::still_runs_now(StreamHandle /*stream*/) {
  last_error_.note();
  return true;
}

std::optional<StreamKey> Runtime::identify(StreamHandle stream) {
  if (kind_of(stream) != StreamKind::created) {
    return StreamKey{current_context(), reinterpret_cast<uintptr_t>(stream)};
  }
  const int device = calls_.hipGetStreamDeviceId(stream);
  if (device < 0) return std::nullopt;
  return StreamKey{context_of(device), streams_.add(stream, device)};
}

bool Runtime::record(EventHandle event, StreamHandle stream) {
  return succeeded(calls_.hipEventRecord(event, stream));
}

std::optional<StreamInfo> Runtime::describe_stream(StreamHandle stream) {
  const std::optional<StreamKey> key = identify(stream);
  if (!key) return std::nullopt;
  // This may come before the tracer is registered.
  if (kind_of(stream) == StreamKind::per_thread &&
      StreamTeardown::is_needed_for_streams_on(last_error_.version()))
    StreamTeardown::guard_thread_exit();
  return StreamInfo{.context = key->context,
                    .kind = kind_of(stream),
                    .driver_id = key->id,
                    .shares_order = streams_.shares_order(stream, device_of(key->context)),
                    .multiprocessors = multiprocessors_in_mask(stream)};
}

// The null stream answers with the mask of the whole process, which a per-thread stream has too.
std::optional<uint32_t> Runtime::multiprocessors_in_mask(StreamHandle stream) const {
  std::array<uint32_t, 32> mask{};
  if (calls_.hipExtStreamGetCUMask == nullptr ||
      !succeeded(calls_.hipExtStreamGetCUMask(
          kind_of(stream) == StreamKind::created ? stream : nullptr, mask.size(), mask.data()))) {
    return std::nullopt;
  }
  uint32_t count = 0;
  for (const uint32_t word : mask) count += std::popcount(word);
  return count > 0 ? std::optional(count) : std::nullopt;
}

ContextInfo Runtime::describe_context(ContextHandle context, StreamHandle /*stream*/) {
  // No assumed costs, since none were seen on AMD's hardware. No number of queues either: streams
  // that share one wait for each other with or without events.
  const Device device = describe_device(device_of(context));
  ContextInfo info{.device = device,
                   .multiprocessors = device.multiprocessors,
                   .is_primary = true,
                   .launches_block = launches_block(),
                   .max_queued_pairs = max_queued_pairs()};
  info.timestamps = tracer_.open(device.ordinal, last_error_.version(), info.no_stamps);
  return info;
}

// A pair takes up to four places: each event repeats a barrier between the null stream and others.
int32_t Runtime::max_queued_pairs() const {
  const long usual = last_error_.version() >= version_of(5, 4) ? 16384 : 4096;
  const long asked = number_in_environment(kHipQueueSizeVariable);
  const long size = std::clamp(asked > 0 ? asked : usual, 64L, 1L << 17);
  // A program can fill half of a large queue before the room for kernels' arguments runs out.
  return static_cast<int32_t>(size >= 16384 ? size / 8 : size / 64);
}

bool Runtime::launches_block() const {
  constexpr long kWaitAfterLaunch = 2;
  const bool knows_blocking = last_error_.version() >= version_of(6, 1);
  return (number_in_environment("AMD_SERIALIZE_KERNEL") & kWaitAfterLaunch) != 0 ||
         (knows_blocking && (number_in_environment("HIP_LAUNCH_BLOCKING") & 1) != 0);
}

Device Runtime::describe_device(int device) const {
  DeviceProperties properties{};
  if (!succeeded(calls_.hipGetDeviceProperties(&properties, device))) {
    throw std::runtime_error("the HIP runtime does not describe a device");
  }
  Device info;
  info.vendor = kHipVendor;
  info.ordinal = device;
  info.name = name_of(properties);
  info.uuid = uuid_of(device);
  info.architecture = architecture_of(properties);
  info.multiprocessors = properties.multiprocessors;
  info.memory_bytes = properties.memory_bytes;
  info.driver_version = version_text(last_error_.version());
  info.simulated = simulated_;
  return info;
}

std::string Runtime::uuid_of(int device) const {
  std::array<char, 16> digits{};
  if (calls_.hipDeviceGetUuid != nullptr) succeeded(calls_.hipDeviceGetUuid(&digits, device));
  const auto is_digit = [](unsigned char c) { return std::isxdigit(c) != 0; };
  if (std::ranges::all_of(digits, is_digit) &&
      std::ranges::count(digits, '0') < std::ssize(digits)) {
    return "GPU-" + text_of(digits);
  }
  // Many desktop cards have none.
  std::array<char, 32> bus{};
  succeeded(calls_.hipDeviceGetPCIBusId(bus.data(), bus.size(), device));
  return "PCI-" + text_of(bus);
}

// The runtime keeps the names of the stubs that the program registered, and looks them up safely.
std::string Runtime::kernel_name(WorkHandle kernel, StreamHandle stream) {
  void* function = function_in(kernel);
  if (function == nullptr) {
    if (const char* name = calls_.hipKernelNameRefByPtr(kernel, stream)) return name;
    // ROCm 7 takes whatever is not a registered stub for a function.
    if (last_error_.version() < version_of(7, 0) || is_in_a_library(kernel)) return "";
    function = kernel;
  }
  std::string name = function_names_.find(function);
  if (name.empty()) unnamed_kernel_ = kernel;
  return name;
}

void Runtime::note_function(void* function, const void* owner, const char* name) noexcept {
  const ErrnoCancelGuard guard;
  try {
    if (name != nullptr) function_names_.add(function, owner, name);
  } catch (const std::bad_alloc&) {
    // The kernel is reported as unknown.
  }
}

void Runtime::forget_functions_of(const void* owner) noexcept {
  function_names_.remove_owner(owner);
  function_names_.remove_owner(nullptr);
}

void Runtime::name_launched(WorkHandle kernel) noexcept {
  if (std::exchange(unnamed_kernel_, nullptr) != kernel) return;
  void* function = function_in(kernel) != nullptr ? function_in(kernel) : kernel;
  const char* name = calls_.hipKernelNameRef(function);
  if (name == nullptr || *name == '\0') return;
  note_function(function, nullptr, name);
  Generation::invalidate_handles();
}

// As the runtime does, this takes whatever is not a registered stub for a function. But ROCm 5.2
// also has no name for a stub whose code does not suit the thread's device.
std::string Runtime::name_of_accepted(void* stub_or_function) const {
  const char* name = calls_.hipKernelNameRefByPtr(stub_or_function, nullptr);
  if (name == nullptr && !is_in_a_library(stub_or_function)) {
    name = calls_.hipKernelNameRef(stub_or_function);
  }
  return name != nullptr ? name : "";
}

void Runtime::run_on_other_thread(const std::function<void()>& work) const {
  const ErrnoCancelGuard guard;
  run_on_new_thread("gtime-graph", [&, device = current_device()] {
    // ROCm 5.2 loads a kernel on the thread's device when it is asked for the name.
    calls_.hipSetDevice(device);
    work();
  });
}

bool Runtime::load_kernel(WorkHandle kernel, ContextHandle context) {
  if (function_in(kernel) != nullptr) return true;
  const CurrentDevice current(*this, context);
  // What is no registered stub is a function, and so loaded, or about to be refused.
  if (calls_.hipKernelNameRefByPtr(kernel, nullptr) == nullptr) return true;
  FunctionAttributes attributes{};
  return current && succeeded(calls_.hipFuncGetAttributes(&attributes, kernel));
}

std::optional<Resources> Runtime::resources_of_function(void* function) const {
  const auto ask = [&](int attribute, uint32_t& answer) {
    int value = 0;
    const bool answered = succeeded(calls_.hipFuncGetAttribute(&value, attribute, function));
    answer = value;
    return answered;
  };
  Resources used;
  const bool known = calls_.hipFuncGetAttribute != nullptr &&
                     ask(kRegistersAttribute, used.registers) &&
                     ask(kSharedBytesAttribute, used.static_shared_bytes) &&
                     ask(kLocalBytesAttribute, used.local_bytes);
  return known ? std::optional(used) : std::nullopt;
}

// Only a stub is asked about: the runtime crashes on a function that another device has loaded.
std::optional<Resources> Runtime::resources_of_accepted(void* stub_or_function) const {
  FunctionAttributes attributes{};
  if (calls_.hipKernelNameRefByPtr(stub_or_function, nullptr) == nullptr ||
      !succeeded(calls_.hipFuncGetAttributes(&attributes, stub_or_function))) {
    return std::nullopt;
  }
  return Resources{static_cast<uint32_t>(attributes.registers),
                   static_cast<uint32_t>(attributes.shared_bytes),
                   static_cast<uint32_t>(attributes.local_bytes)};
}

std::optional<Resources> Runtime::resources(WorkHandle kernel, ContextHandle context) {
  const CurrentDevice current(*this, context);
  if (!current) return std::nullopt;
  void* function = function_in(kernel);
  return function != nullptr ? resources_of_function(function) : resources_of_accepted(kernel);
}

NodeHandle Runtime::captured_node(StreamHandle stream) {
  // Without a capture there is nothing to ask, and no reason to touch the last error.
  if (calls_.hipStreamGetCaptureInfo_v2 == nullptr || stream == nullptr ||
      Generation::if_no_capture() || last_error_.any_call_clears_error()) {
    return nullptr;
  }
  int status = kCaptureStatusNone;
  unsigned long long id = 0;
  void* graph = nullptr;
  void* const* latest = nullptr;
  size_t count = 0;
  succeeded(calls_.hipStreamGetCaptureInfo_v2(stream, &status, &id, &graph, &latest, &count));
  return status != kCaptureStatusNone && count == 1 && latest != nullptr ? latest[0] : nullptr;
}

Location Runtime::locate(const void* address) const {
  PointerAttributes attributes{};
  last_error_.note();
  // Before ROCm 6 it fails for pageable memory.
  if (calls_.hipPointerGetAttributes == nullptr ||
      !succeeded(calls_.hipPointerGetAttributes(&attributes, address))) {
    return {Memory::pageable};
  }
  if (attributes.is_managed != 0) return {Memory::managed};
  if (attributes.host_address != nullptr) return {Memory::pinned};
  if (attributes.device_address == nullptr) return {Memory::pageable};
  return {Memory::device, attributes.device};
}

size_t Runtime::create_events(ContextHandle context, std::span<EventHandle> events,
                              EventKind /*kind*/) {
  const CurrentDevice current(*this, context);
  const unsigned flags = event_flags_for(last_error_.version());
  size_t made = 0;
  while (current && made < events.size() &&
         succeeded(calls_.hipEventCreateWithFlags(&events[made], flags))) {
    ++made;
  }
  return made;
}

// Never hipEventQuery. That looks at the event's stream, which may have been destroyed, and spoils
// a capture that has begun on it since.
Progress Runtime::query(EventHandle event) {
  float ms = 0;
  return progress_of(calls_.hipEventElapsedTime(&ms, event, event));
}

std::string Runtime::fault_at(EventHandle event) {
  float ms = 0;
  const Error result = calls_.hipEventElapsedTime(&ms, event, event);
  if (progress_of(result) != Progress::failed || result < kFirstDeviceError) return {};
  return calls_.hipGetErrorName != nullptr ? calls_.hipGetErrorName(result)
                                           : fmt::format("HIP error {}", result);
}

Progress Runtime::query_stream(ContextHandle context, StreamHandle stream) {
  const CurrentDevice current(*this, context);
  if (!current) return Progress::failed;
  return progress_of(calls_.hipStreamQuery(stream));
}

// Only a wait for the whole device is sure to get them all: the streams for a graph's branches have
// no handle.
bool Runtime::flush_timestamps(ContextHandle context) {
  const CurrentDevice current(*this, context);
  if (!current) return true;
  bool are_idle = true;
  for (StreamHandle stream : streams_.handles(device_of(context))) {
    // A query of the null stream would put busy blocking streams in one order.
    if (stream == nullptr && !are_idle) break;
    are_idle = progress_of(calls_.hipStreamQuery(stream)) != Progress::pending && are_idle;
  }
  return are_idle &&
         teardown_.wait_for(device_of(context), [&] { succeeded(calls_.hipDeviceSynchronize()); });
}

void Runtime::destroy_streams(const std::function<void()>& destroy) {
  const bool is_needed = tracer_.is_registered() &&
                         StreamTeardown::is_needed_for_streams_on(last_error_.known_version());
  is_needed ? teardown_.destroy(destroy) : destroy();
}

void Runtime::destroy_graph_with_branches(const std::function<void()>& destroy) {
  if (!StreamTeardown::drops_branches_on(last_error_.known_version()))
    return destroy_streams(destroy);
  ContextHandle context = current_context();
  bool is_flushed = false;
  if (tracer_.has_timed_graph()) {
    const ErrnoCancelGuard guard;
    last_error_.note();
    Session::run_or_give_up([&] {
      Generation::run_if_no_capture(
          [&] { is_flushed = can_query_all_streams(context) && flush_timestamps(context); });
    });
    if (!is_flushed) tracer_.note_dropped_branches();
  }
  teardown_.destroy([&] {
    teardown_.note_graph(is_flushed ? std::optional(device_of(context)) : std::nullopt);
    destroy();
  });
}

std::optional<int64_t> Runtime::elapsed_ns(EventHandle from, EventHandle to) {
  float ms = 0;
  if (progress_of(calls_.hipEventElapsedTime(&ms, from, to)) != Progress::finished)
    return std::nullopt;
  return std::llround(static_cast<double>(ms) * 1e6);
}

int Runtime::relax_capture_mode() {
  last_error_.note();
  int mode = kCaptureModeRelaxed;
  succeeded(calls_.hipThreadExchangeStreamCaptureMode(&mode));
  return mode;
}

void Runtime::restore_capture_mode(int previous) {
  // Always, since before ROCm 7 this also wipes out a "not ready".
  succeeded(calls_.hipThreadExchangeStreamCaptureMode(&previous));
}

}  // namespace gtime::hip
