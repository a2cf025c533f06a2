// Streams, their captures and events. Nothing runs: a command's end is computed when it is queued.

#include <algorithm>

#include "hip7/state.hpp"

namespace gtime::hip::fake {

enum CaptureStatus { kNotCapturing = kCaptureStatusNone, kCapturing, kSpoilt };

struct Stream {
  bool live;
  int device;
  bool is_blocking;
  const Thread* owner;  // of a per-thread stream
  int64_t done_ns;
  CaptureStatus capture;
  int capture_mode;
  const Thread* capturer;
  Graph* captured;
  void* latest_node;
  uint32_t mask;  // of the first 32 compute units; 0 for all of the device's
};

namespace {

// What an event takes of its stream, and so what two read with nothing between them.
constexpr int64_t kEventNs = 1'000;

struct Event {
  bool live;
  int device;
  int64_t fire_ns;  // 0 until recorded outside a capture
};

constinit std::array<Stream, kDevices> null_streams{{{.device = 0}, {.device = 1}}};
constinit Pool<Stream, 1024> streams;
constinit Pool<Event, 65'536> events;
constinit int kernels_run = 0;

bool is_null(void* handle) { return reinterpret_cast<uintptr_t>(handle) <= kLegacyStream; }

Stream* create_stream(unsigned flags) {
  Stream* stream = streams.create();
  if (stream == nullptr) return nullptr;
  stream->device = this_thread.device;
  stream->is_blocking = flags != kStreamNonBlocking;
  return stream;
}

Stream* find_stream(void* handle) {
  if (is_null(handle)) return &null_streams[this_thread.device];
  if (reinterpret_cast<uintptr_t>(handle) != kPerThreadStream) return streams.find(handle);
  Stream*& own = this_thread.own_streams[this_thread.device];
  if (own == nullptr || !own->live || own->owner != &this_thread) {
    own = create_stream(0);
    if (own != nullptr) own->owner = &this_thread;
  }
  return own;
}

// The null stream and the blocking streams of its device wait for one another.
int64_t ready_ns(const Stream& stream) {
  const Stream& null_stream = null_streams[stream.device];
  int64_t ready = std::max(stream.done_ns, stream.is_blocking ? null_stream.done_ns : 0);
  if (&stream != &null_stream) return ready;
  for (const Stream& other : streams) {
    if (other.is_blocking && other.device == stream.device) ready = std::max(ready, other.done_ns);
  }
  return ready;
}

int64_t enqueue(Stream& stream, int64_t duration_ns) {
  const int64_t ready = ready_ns(stream);
  return stream.done_ns = std::max(ready, now_ns()) + duration_ns;
}

// For a call that may wait for the device.
Error spoil_captures() {
  Error result = kSuccess;
  for (Stream& stream : streams) {
    const bool is_mine = stream.capturer == &this_thread;
    const bool both_global =
        stream.capture_mode == kCaptureModeGlobal && this_thread.capture_mode == kCaptureModeGlobal;
    const bool is_relaxed = stream.capture_mode == kCaptureModeRelaxed ||
                            this_thread.capture_mode == kCaptureModeRelaxed;
    if (stream.capture == kNotCapturing || is_relaxed || !(is_mine || both_global)) continue;
    stream.capture = kSpoilt;
    result = kCaptureUnsupported;
  }
  return result;
}

template <class Body>
Error with_stream(Call call, void* handle, const Body& body) {
  return answer(call, [&] {
    Stream* stream = find_stream(handle);
    return stream != nullptr ? body(*stream) : kInvalidHandle;
  });
}

Error answer_with_stream(Call call, void** stream, unsigned flags) {
  return answer(call, [&] { return (*stream = create_stream(flags)) ? kSuccess : kOutOfMemory; });
}

Error read_event(Call call, void* handle, int64_t& fire_ns) {
  return answer(call, [&] {
    const Event* event = events.find(handle);
    if (event == nullptr) return kInvalidHandle;
    fire_ns = event->fire_ns;
    return spoil_captures();
  });
}

}  // namespace

Error run_kernels(void* handle, int count, int64_t duration_ns) {
  Stream* stream = find_stream(handle);
  if (stream == nullptr) return kInvalidValue;
  kernels_run += count;
  enqueue(*stream, duration_ns);
  return kSuccess;
}

Error submit_kernel(void* handle, const KernelNodeParams& kernel) {
  Stream* stream = find_stream(handle);
  if (stream == nullptr) return kInvalidValue;
  if (stream->device != this_thread.device) return kInvalidHandle;
  if (stream->capture == kSpoilt) return kCaptureInvalidated;
  if (stream->capture == kCapturing) return add_kernel_node(*stream->captured, kernel);
  return run_kernels(handle, 1, duration_of(kernel));
}

Error submit_transfer(void* handle, int64_t duration_ns, int64_t& end_ns) {
  Stream* stream = find_stream(handle);
  if (stream == nullptr) return kInvalidValue;
  if (stream->capture == kNotCapturing) end_ns = enqueue(*stream, duration_ns);
  return kSuccess;
}

extern "C" {

int gtime_sim_kernels_run() {
  return locked([] { return kernels_run; });
}

// Events outlive it, as in AMD's runtime.
Error hipDeviceSynchronize() {
  int64_t end_ns = 0;
  const Error result = answer(Call::hipDeviceSynchronize, [&] {
    end_ns = null_streams[this_thread.device].done_ns;
    for (const Stream& stream : streams) {
      if (stream.device == this_thread.device) end_ns = std::max(end_ns, stream.done_ns);
    }
    return spoil_captures();
  });
  if (result == kSuccess) wait_until(end_ns);
  return result;
}

Error hipDeviceReset() {
  return answer(Call::hipDeviceReset, [] {
    for (Stream& stream : streams) {
      if (stream.device == this_thread.device) stream = {};
    }
    return kSuccess;
  });
}

Error hipStreamCreate(void** stream) {
  return answer_with_stream(Call::hipStreamCreate, stream, 0);
}

Error hipStreamCreateWithFlags(void** stream, unsigned flags) {
  return answer_with_stream(Call::hipStreamCreateWithFlags, stream, flags);
}

Error hipExtStreamCreateWithCUMask(void** stream, uint32_t, const uint32_t* mask) {
  const Error result = answer_with_stream(Call::hipExtStreamCreateWithCUMask, stream, 0);
  if (result == kSuccess) static_cast<Stream*>(*stream)->mask = *mask;
  return result;
}

Error hipExtStreamGetCUMask(void* handle, uint32_t words, uint32_t* mask) {
  return with_stream(Call::hipExtStreamGetCUMask, handle, [&](const Stream& stream) {
    std::fill_n(mask, words, stream.mask != 0 ? 0 : UINT32_MAX);
    if (stream.mask != 0) *mask = stream.mask;
    return kSuccess;
  });
}

Error hipStreamDestroy(void* handle) {
  return answer(Call::hipStreamDestroy, [&] {
    Stream* stream = streams.find(handle);
    if (stream == nullptr) return kInvalidHandle;
    *stream = {};
    return kSuccess;
  });
}

Error hipStreamSynchronize(void* handle) {
  int64_t end_ns = 0;
  const Error result = with_stream(Call::hipStreamSynchronize, handle, [&](const Stream& stream) {
    end_ns = ready_ns(stream);
    return spoil_captures();
  });
  if (result == kSuccess) wait_until(end_ns);
  return result;
}

int hipGetStreamDeviceId(void* handle) {
  admit(Call::hipGetStreamDeviceId);
  if (handle == nullptr) return this_thread.has_started ? this_thread.device : -1;
  // AMD's runtime follows a bad pointer in both cases.
  const auto number = reinterpret_cast<uintptr_t>(handle);
  if (number == kLegacyStream || (number == kPerThreadStream && !this_thread.has_started)) {
    __builtin_trap();
  }
  return locked([&] {
    const Stream* stream = find_stream(handle);
    return stream != nullptr ? stream->device : -1;
  });
}

Error hipStreamBeginCapture(void* handle, int mode) {
  return with_stream(Call::hipStreamBeginCapture, handle, [&](Stream& stream) {
    if (is_null(handle)) return kCaptureUnsupported;
    if (stream.capture != kNotCapturing) return kIllegalState;
    stream.captured = create_graph();
    if (stream.captured == nullptr) return kOutOfMemory;
    stream.capture = kCapturing;
    stream.capture_mode = mode;
    stream.capturer = &this_thread;
    return kSuccess;
  });
}

Error hipStreamEndCapture(void* handle, void** result) {
  return with_stream(Call::hipStreamEndCapture, handle, [&](Stream& stream) {
    const CaptureStatus status = stream.capture;
    stream.capture = kNotCapturing;
    if (status != kCapturing) return status == kSpoilt ? kCaptureInvalidated : kIllegalState;
    *result = stream.captured;
    return kSuccess;
  });
}

Error hipStreamQuery(void* handle) {
  int64_t end_ns = 0;
  const Error result = with_stream(Call::hipStreamQuery, handle, [&](const Stream& stream) {
    end_ns = ready_ns(stream);
    return spoil_captures();
  });
  return result == kSuccess && end_ns > now_ns() ? kNotReady : result;
}

Error hipStreamIsCapturing(void* handle, int* status) {
  return with_stream(Call::hipStreamIsCapturing, handle, [&](const Stream& stream) {
    for (const Stream& other : streams) {
      if (is_null(handle) && other.is_blocking && other.capture == kCapturing) {
        return kCaptureImplicit;
      }
    }
    *status = stream.capture;
    return kSuccess;
  });
}

Error hipStreamGetCaptureInfo_v2(void* handle, int* status, unsigned long long*, void** graph,
                                 void* const** latest, size_t* count) {
  return with_stream(Call::hipStreamGetCaptureInfo_v2, handle, [&](Stream& stream) {
    *status = stream.capture;
    if (stream.capture != kCapturing) return kSuccess;
    stream.latest_node = last_node(*stream.captured);
    *graph = stream.captured;
    *latest = &stream.latest_node;
    *count = stream.latest_node != nullptr ? 1 : 0;
    return kSuccess;
  });
}

Error hipThreadExchangeStreamCaptureMode(int* mode) {
  return answer(Call::hipThreadExchangeStreamCaptureMode, [&] {
    std::swap(*mode, this_thread.capture_mode);
    return kSuccess;
  });
}

Error hipEventCreateWithFlags(void** result, unsigned) {
  return answer(Call::hipEventCreateWithFlags, [&] {
    Event* event = events.create();
    if (event == nullptr) return kOutOfMemory;
    event->device = this_thread.device;
    *result = event;
    return kSuccess;
  });
}

Error hipEventRecord(void* event_handle, void* stream_handle) {
  wait_until(now_ns() + record_call_ns());
  return with_stream(Call::hipEventRecord, stream_handle, [&](Stream& stream) {
    Event* event = events.find(event_handle);
    if (event == nullptr || event->device != stream.device) return kInvalidHandle;
    if (stream.capture != kCapturing) event->fire_ns = enqueue(stream, kEventNs);
    return kSuccess;
  });
}

Error hipEventElapsedTime(float* ms, void* from, void* to) {
  return answer(Call::hipEventElapsedTime, [&] {
    const Event* first = events.find(from);
    const Event* last = events.find(to);
    if (first == nullptr || last == nullptr || first->device != last->device ||
        std::min(first->fire_ns, last->fire_ns) == 0) {
      return kInvalidHandle;
    }
    if (std::max(first->fire_ns, last->fire_ns) > now_ns()) return kNotReady;
    *ms = static_cast<float>(last->fire_ns - first->fire_ns) * 1e-6F;
    return kSuccess;
  });
}

Error hipEventQuery(void* event) {
  int64_t fire_ns = 0;
  const Error result = read_event(Call::hipEventQuery, event, fire_ns);
  return result == kSuccess && fire_ns > now_ns() ? leave_with(kNotReady) : result;
}

Error hipEventSynchronize(void* event) {
  int64_t fire_ns = 0;
  const Error result = read_event(Call::hipEventSynchronize, event, fire_ns);
  if (result == kSuccess) wait_until(fire_ns);
  return result;
}

}  // extern "C"
}  // namespace gtime::hip::fake
