#include "cuda/driver.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "base/guards.hpp"
#include "config/settings.hpp"
#include "cuda/assumed_costs.hpp"
#include "cuda/stamp_support.hpp"
#include "loader/link_chain.hpp"
#include "os/host.hpp"
#include "startup/attachment.hpp"
#include "vendor/generation.hpp"

namespace gtime::cuda {
namespace {

StreamKind kind_of(StreamHandle stream) {
  if (stream == CU_STREAM_LEGACY) return StreamKind::legacy;
  return stream == CU_STREAM_PER_THREAD ? StreamKind::per_thread : StreamKind::created;
}

std::string to_text(const CUuuid& uuid) {
  const auto hex = [&](size_t first, size_t count) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(uuid.bytes) + first;
    return fmt::format("{:02x}", fmt::join(bytes, bytes + count, ""));
  };
  return fmt::format("GPU-{}-{}-{}-{}-{}", hex(0, 4), hex(4, 2), hex(6, 2), hex(8, 2), hex(10, 6));
}

Progress progress_of(CUresult result) {
  if (result == CUDA_ERROR_NOT_READY) return Progress::pending;
  return result == CUDA_SUCCESS ? Progress::finished : Progress::failed;
}

int32_t spare_queue_places(int driver_version) {
  constexpr int kScalesQueuesFrom = 12040;
  constexpr int32_t kUsualPlaces = 1021;
  const int32_t scale = driver_version >= kScalesQueuesFrom ? launch_queue_scale() : 1;
  // The kernel that waits takes one. A larger queue has a margin for what is not counted.
  return scale * kUsualPlaces - (scale == 1 ? 1001 : 1100);
}

uint32_t hardware_queues() {
  constexpr uint32_t kDefaultQueues = 8;
  const long asked = number_in_environment(kCudaQueuesVariable);
  return asked > 0 ? static_cast<uint32_t>(std::min<long>(asked, kMaxQueues)) : kDefaultQueues;
}

}  // namespace

Driver::CurrentContext::CurrentContext(const Driver& driver, ContextHandle context)
    : driver_(driver),
      current_(driver.current_context() == context),
      pushed_(!current_ &&
              driver.api_.cuCtxPushCurrent_v2(static_cast<CUcontext>(context)) == CUDA_SUCCESS) {}

Driver::CurrentContext::~CurrentContext() {
  CUcontext popped = nullptr;
  if (pushed_) driver_.api_.cuCtxPopCurrent_v2(&popped);
}

Driver::Driver(const void* library) {
#define GTIME_FIND(name) find_function(library, #name, api_.name);
#define GTIME_REQUIRE(name) complete_ &= GTIME_FIND(name)
  GTIME_CUDA_REQUIRED(GTIME_REQUIRE)
  GTIME_CUDA_OPTIONAL(GTIME_FIND)
#define GTIME_FIND_FOR_GRAPHS(name) find_function(library, #name, graph_calls_.name);
#define GTIME_REQUIRE_FOR_GRAPHS(name) graph_calls_.can_instrument &= GTIME_FIND_FOR_GRAPHS(name)
  GTIME_CUDA_FOR_INSTRUMENTING(GTIME_REQUIRE_FOR_GRAPHS)
  GTIME_CUDA_FOR_SOME_GRAPHS(GTIME_FIND_FOR_GRAPHS)
  // The first ABI waits for the lock that launches take, and needs twenty times as long beside
  // them.
  if (api_.cuEventElapsedTime_v2 != nullptr) api_.cuEventElapsedTime = api_.cuEventElapsedTime_v2;
  simulated_ = find_in_library(library, "gtime_simulated_gpu") != nullptr;
}

bool Driver::runs_now(StreamHandle stream) {
  // The driver's documents do not say that it reports such a capture.
  if (is_captured_for_graphics(stream)) return false;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
  return api_.cuStreamIsCapturing(static_cast<CUstream>(stream), &status) == CUDA_SUCCESS &&
         status == CU_STREAM_CAPTURE_STATUS_NONE;
}

std::optional<StreamKey> Driver::identify(StreamHandle handle) {
  auto* stream = static_cast<CUstream>(handle);
  // A created stream's handle can be reused, but not its id. A default stream is its context's.
  if (api_.cuStreamGetId != nullptr && kind_of(stream) == StreamKind::created) {
    unsigned long long id = 0;
    if (api_.cuStreamGetId(stream, &id) == CUDA_SUCCESS) return StreamKey{nullptr, id};
  }
  CUcontext context = nullptr;
  if (api_.cuStreamGetCtx(stream, &context) != CUDA_SUCCESS) return std::nullopt;
  return StreamKey{context, reinterpret_cast<uintptr_t>(stream)};
}

bool Driver::record(EventHandle event, StreamHandle stream) {
  return api_.cuEventRecord(static_cast<CUevent>(event), static_cast<CUstream>(stream)) ==
         CUDA_SUCCESS;
}

std::optional<StreamInfo> Driver::describe_stream(StreamHandle handle) {
  auto* stream = static_cast<CUstream>(handle);
  CUcontext context = nullptr;
  if (api_.cuStreamGetCtx(stream, &context) != CUDA_SUCCESS) return std::nullopt;
  unsigned long long id = 0;
  if (api_.cuStreamGetId == nullptr || api_.cuStreamGetId(stream, &id) != CUDA_SUCCESS) {
    id = reinterpret_cast<uintptr_t>(stream);
  }
  unsigned flags = 0;
  if (api_.cuStreamGetFlags != nullptr) api_.cuStreamGetFlags(stream, &flags);
  return StreamInfo{context, kind_of(stream), id, (flags & CU_STREAM_NON_BLOCKING) == 0};
}

ContextInfo Driver::describe_context(ContextHandle context, StreamHandle stream) {
  const CurrentContext current(*this, context);
  CUdevice device = 0;
  if (!current || api_.cuCtxGetDevice(&device) != CUDA_SUCCESS) {
    // Without it the shim could not tell when this context's events die.
    throw std::runtime_error("the driver does not name a context's device");
  }
  const StampConditions conditions{
      .compute_capability = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device) +
                            attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device),
      .is_green = is_green(static_cast<CUstream>(stream)),
      .uses_mps = attribute(CU_DEVICE_ATTRIBUTE_MPS_ENABLED, device) != 0};
  ContextInfo info{.device = describe_device(device),
                   .is_primary = is_primary(static_cast<CUcontext>(context),
                                            static_cast<CUstream>(stream), device),
                   .launches_block = number_in_environment("CUDA_LAUNCH_BLOCKING") == 1,
                   .queues = hardware_queues(),
                   .spare_queue_places = spare_queue_places(version()),
                   .fills_are_kernels = conditions.compute_capability == kHopper};
  info.multiprocessors = usable_multiprocessors(static_cast<CUcontext>(context));
  info.costs = assumed_costs_of(info.device.name);
  info.no_stamps = why_no_stamps(current_settings().timing, info, conditions);
  if (info.no_stamps.empty() && !can_open_compiler())
    info.no_stamps = "another thread was loading a library";
  info.allows_stamps = info.no_stamps.empty();
  return info;
}

std::optional<uint64_t> Driver::context_id(ContextHandle context) {
  unsigned long long id = 0;
  const bool is_known = api_.cuCtxGetId != nullptr &&
                        api_.cuCtxGetId(static_cast<CUcontext>(context), &id) == CUDA_SUCCESS;
  return is_known ? std::optional<uint64_t>(id) : std::nullopt;
}

// The device's own count is already that of a MIG instance, and of a limit on all of an MPS client.
uint32_t Driver::usable_multiprocessors(CUcontext context) const {
  CUexecAffinityParam mps_limit{};
  if (api_.cuCtxGetExecAffinity != nullptr)
    api_.cuCtxGetExecAffinity(&mps_limit, CU_EXEC_AFFINITY_TYPE_SM_COUNT);
  CUdevResource partition{};
  if (api_.cuCtxGetDevResource != nullptr)
    api_.cuCtxGetDevResource(context, &partition, CU_DEV_RESOURCE_TYPE_SM);
  auto least =
      static_cast<uint32_t>(attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, current_device()));
  for (const uint32_t limit : {mps_limit.param.smCount.val, partition.sm.smCount}) {
    if (limit > 0) least = std::min(least, limit);
  }
  return least;
}

Capture Driver::describe_capture(CUstream stream) {
  Capture capture{
      .vendor = this, .stream = stream, .is_on_per_thread_stream = stream == CU_STREAM_PER_THREAD};
  const ErrnoCancelGuard guard;
  CUcontext context = nullptr;
  if (!runs_now(stream) || api_.cuStreamGetCtx(stream, &context) != CUDA_SUCCESS) return capture;
  const RelaxedCaptureMode relaxed(*this);
  const CurrentContext current(*this, context);
  capture.context = context;
  if (current && is_primary(context, stream, current_device()))
    capture.primary_device = current_device();
  return capture;
}

CUdevice Driver::current_primary_device() {
  const CUdevice device = current_device();
  auto* context = static_cast<CUcontext>(current_context());
  bool ends_with_it = true;
  // Asking about the legacy stream could spoil a capture.
  Generation::run_if_no_capture(
      [&] { ends_with_it = context == nullptr || is_primary(context, CU_STREAM_LEGACY, device); });
  return ends_with_it ? device : -1;
}

int Driver::attribute(CUdevice_attribute which, CUdevice device) const {
  int value = 0;
  api_.cuDeviceGetAttribute(&value, which, device);
  return value;
}

Device Driver::describe_device(CUdevice device) const {
  std::array<char, 256> name{};
  api_.cuDeviceGetName(name.data(), name.size() - 1, device);
  CUuuid uuid{};
  // Only the second ABI tells the instances of a partitioned GPU apart.
  (api_.cuDeviceGetUuid_v2 != nullptr ? api_.cuDeviceGetUuid_v2 : api_.cuDeviceGetUuid)(&uuid,
                                                                                        device);
  size_t memory_bytes = 0;
  api_.cuDeviceTotalMem_v2(&memory_bytes, device);

  Device info;
  info.vendor = kCudaVendor;
  info.ordinal = device;
  info.name = name.data();
  info.uuid = to_text(uuid);
  info.architecture =
      fmt::format("sm_{}{}", attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device),
                  attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
  info.multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
  info.memory_bytes = memory_bytes;
  info.driver_version = fmt::format("CUDA {}.{}", version() / 1000, version() % 1000 / 10);
  info.simulated = simulated_;
  return info;
}

bool Driver::is_green(CUstream stream) const {
  CUgreenCtx green = nullptr;
  if (api_.cuStreamGetGreenCtx != nullptr) api_.cuStreamGetGreenCtx(stream, &green);
  return green != nullptr;
}

bool Driver::is_primary(CUcontext context, CUstream stream, CUdevice device) const {
  if (!is_primary_active(device)) return false;
  if (is_green(stream)) return true;
  // Retaining is the only way to learn the primary context's handle. It is active, so someone
  // else holds a reference too, and this one neither creates it nor ends it.
  CUcontext primary = nullptr;
  if (api_.cuDevicePrimaryCtxRetain(&primary, device) != CUDA_SUCCESS) return true;
  (api_.cuDevicePrimaryCtxRelease_v2 != nullptr ? api_.cuDevicePrimaryCtxRelease_v2
                                                : api_.cuDevicePrimaryCtxRelease)(device);
  return primary == context;
}

std::string Driver::kernel_name(WorkHandle kernel, StreamHandle /*stream*/) {
  if (const HandleNames* names = handle_names()) return names->find(kernel);
  // A launch takes either kind of handle, and each getter refuses the other kind.
  const char* name = nullptr;
  const bool named = api_.cuFuncGetName(&name, static_cast<CUfunction>(kernel)) == CUDA_SUCCESS ||
                     (api_.cuKernelGetName != nullptr &&
                      api_.cuKernelGetName(&name, static_cast<CUkernel>(kernel)) == CUDA_SUCCESS);
  return named && name != nullptr ? name : "";
}

CUfunction Driver::function_of(WorkHandle kernel) const {
  auto* function = static_cast<CUfunction>(kernel);
  const char* name = nullptr;
  if (api_.cuFuncGetName != nullptr && api_.cuFuncGetName(&name, function) == CUDA_SUCCESS) {
    return function;
  }
  // Before CUDA 12 there is no other kind of handle, and until 12.3 no safe way to tell them apart.
  if (api_.cuKernelGetFunction == nullptr) return function;
  const bool found =
      api_.cuFuncGetName != nullptr &&
      api_.cuKernelGetFunction(&function, static_cast<CUkernel>(kernel)) == CUDA_SUCCESS;
  return found ? function : nullptr;
}

bool Driver::load_kernel(WorkHandle kernel, ContextHandle context) {
  if (api_.cuFuncLoad == nullptr) return false;
  const CurrentContext current(*this, context);
  CUfunction function = current ? function_of(kernel) : nullptr;
  return function != nullptr && api_.cuFuncLoad(function) == CUDA_SUCCESS;
}

std::optional<Resources> Driver::resources(WorkHandle kernel, ContextHandle context) {
  if (api_.cuFuncGetAttribute == nullptr) return std::nullopt;
  const CurrentContext current(*this, context);
  CUfunction function = current ? function_of(kernel) : nullptr;
  const auto ask = [&](CUfunction_attribute attribute, uint32_t& answer) {
    int value = 0;
    const CUresult result = api_.cuFuncGetAttribute(&value, attribute, function);
    answer = value;
    return result == CUDA_SUCCESS;
  };
  Resources used;
  const bool known = function != nullptr && ask(CU_FUNC_ATTRIBUTE_NUM_REGS, used.registers) &&
                     ask(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, used.static_shared_bytes) &&
                     ask(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, used.local_bytes);
  return known ? std::optional(used) : std::nullopt;
}

NodeHandle Driver::captured_node(StreamHandle handle) {
  auto* stream = static_cast<CUstream>(handle);
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUgraphNode* latest = nullptr;
  // Without it, the driver refuses to tell of a programmatic edge.
  const CUgraphEdgeData* edges = nullptr;
  size_t count = 0;
  if (api_.cuStreamGetCaptureInfo_v3 != nullptr) {
    api_.cuStreamGetCaptureInfo_v3(stream, &status, nullptr, nullptr, &latest, &edges, &count);
  } else if (api_.cuStreamGetCaptureInfo_v2 != nullptr) {
    api_.cuStreamGetCaptureInfo_v2(stream, &status, nullptr, nullptr, &latest, &count);
  }
  return status == CU_STREAM_CAPTURE_STATUS_ACTIVE && count == 1 ? latest[0] : nullptr;
}

Location Driver::locate(CUdeviceptr address) const {
  std::array attributes = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                           CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  unsigned type = 0;
  unsigned is_managed = 0;
  int device = -1;
  std::array<void*, attributes.size()> answers = {&type, &is_managed, &device};
  // Unlike the call for one attribute, it takes an address that it does not know for no error.
  if (api_.cuPointerGetAttributes != nullptr) {
    api_.cuPointerGetAttributes(attributes.size(), attributes.data(), answers.data(), address);
  }
  if (is_managed != 0) return {Memory::managed};
  if (type == CU_MEMORYTYPE_DEVICE) return {Memory::device, device};
  return {type == CU_MEMORYTYPE_HOST ? Memory::pinned : Memory::pageable};
}

size_t Driver::create_events(ContextHandle context, std::span<EventHandle> events, EventKind kind) {
  const unsigned flags = kind == EventKind::timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING;
  const CurrentContext current(*this, context);
  size_t made = 0;
  for (CUevent event = nullptr; current && made < events.size(); ++made) {
    if (api_.cuEventCreate(&event, flags) != CUDA_SUCCESS) break;
    events[made] = event;
  }
  return made;
}

bool Driver::has_timing(EventHandle handle) {
  auto* event = static_cast<CUevent>(handle);
  float ms = 0;
  return api_.cuEventElapsedTime(&ms, event, event) != CUDA_ERROR_INVALID_HANDLE;
}

void Driver::wait_briefly(EventHandle event) {
  // Bounded, since another thread may have put work ahead of it.
  constexpr int64_t kLongestNs = 200'000;
  const RelaxedCaptureMode relaxed(*this);
  const int64_t until_ns = monotonic_now_ns() + kLongestNs;
  while (query(event) == Progress::pending && monotonic_now_ns() < until_ns) {
  }
}

Progress Driver::query(EventHandle event) {
  return progress_of(api_.cuEventQuery(static_cast<CUevent>(event)));
}

std::string Driver::fault_at(EventHandle event) {
  const CUresult result = api_.cuEventQuery(static_cast<CUevent>(event));
  // These mean that the context was ended in good order.
  constexpr std::array kNoFaults = {CUDA_ERROR_DEINITIALIZED, CUDA_ERROR_CONTEXT_IS_DESTROYED,
                                    CUDA_ERROR_INVALID_CONTEXT, CUDA_ERROR_INVALID_HANDLE};
  if (progress_of(result) != Progress::failed || std::ranges::count(kNoFaults, result) > 0)
    return {};
  const char* name = nullptr;
  if (api_.cuGetErrorName != nullptr) api_.cuGetErrorName(result, &name);
  return name != nullptr ? name : fmt::format("CUDA error {}", static_cast<int>(result));
}

Progress Driver::query_stream(ContextHandle context, StreamHandle stream) {
  const CurrentContext current(*this, context);
  if (!current || api_.cuStreamQuery == nullptr) return Progress::failed;
  return progress_of(api_.cuStreamQuery(static_cast<CUstream>(stream)));
}

std::optional<int64_t> Driver::elapsed_ns(EventHandle from, EventHandle to) {
  float ms = 0;
  if (api_.cuEventElapsedTime(&ms, static_cast<CUevent>(from), static_cast<CUevent>(to)) !=
      CUDA_SUCCESS) {
    return std::nullopt;
  }
  return std::llround(static_cast<double>(ms) * 1e6);
}

int Driver::relax_capture_mode() {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  api_.cuThreadExchangeStreamCaptureMode(&mode);
  return mode;
}

void Driver::restore_capture_mode(int previous) {
  auto mode = static_cast<CUstreamCaptureMode>(previous);
  if (mode != CU_STREAM_CAPTURE_MODE_RELAXED) api_.cuThreadExchangeStreamCaptureMode(&mode);
}

CUdevice Driver::current_device() const {
  CUdevice device = 0;
  api_.cuCtxGetDevice(&device);
  return device;
}

int Driver::version() const {
  int version = 0;
  api_.cuDriverGetVersion(&version);
  return version;
}

CUcontext Driver::context_of(CUgreenCtx green) const {
  CUcontext context = nullptr;
  if (api_.cuCtxFromGreenCtx != nullptr) api_.cuCtxFromGreenCtx(&context, green);
  return context;
}

bool Driver::is_primary_active(CUdevice device) const {
  unsigned flags = 0;
  int active = 0;
  return api_.cuDevicePrimaryCtxGetState(device, &flags, &active) == CUDA_SUCCESS && active != 0;
}

}  // namespace gtime::cuda
