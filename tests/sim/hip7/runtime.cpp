// What concerns the runtime as a whole: its controls, the last error, lookups and device
// properties.

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <string_view>

#include "hip7/state.hpp"

namespace gtime::hip::fake {
namespace {

struct Entry {
  std::string_view name;
  void* address;
};

struct CallControl {
  std::atomic<uint64_t> calls;
  uint64_t first_failing_call;  // 0 for never
};

const std::array kEntries = {
#define CALL(name, version, like) Entry{#name, reinterpret_cast<void*>(&(name))},
#include "hip7/calls.inc"
#undef CALL
};

constinit std::array<CallControl, std::tuple_size_v<decltype(kEntries)>> call_controls{};

const Entry* find_entry(std::string_view name, std::string_view suffix = "") {
  for (const Entry& entry : kEntries) {
    if (entry.name.starts_with(name) && entry.name.substr(name.size()) == suffix) return &entry;
  }
  return nullptr;
}

// A mistyped control would let a test pass without testing anything.
[[noreturn]] void reject(const char* variable) {
  std::fprintf(stderr, "fake HIP runtime: %s cannot be '%s'\n", variable, std::getenv(variable));
  std::abort();
}

struct Controls {
  int64_t record_ns = 1'000;

  Controls() noexcept {
    if (const char* text = std::getenv("HIP_SIM_RECORD_US")) {
      record_ns = read_number("HIP_SIM_RECORD_US", text) * 1'000;
    }
    for (const char* list = std::getenv("HIP_SIM_FAIL"); list != nullptr && *list != '\0';) {
      const size_t length = std::strcspn(list, ":,");
      const Entry* entry = find_entry({list, length});
      if (entry == nullptr) reject("HIP_SIM_FAIL");
      list += length;
      call_controls[entry - kEntries.data()].first_failing_call =
          *list == ':' ? read_number("HIP_SIM_FAIL", ++list) : 1;
      if (*list == ',') ++list;
    }
  }

  // Moves `text` past the number.
  static int64_t read_number(const char* variable, const char*& text) {
    char* end = nullptr;
    const int64_t number = std::strtoll(text, &end, 10);
    if (number < 1 || (*end != '\0' && *end != ',')) reject(variable);
    text = end;
    return number;
  }
};

const Controls controls;

// A library destructor runs after atexit handlers, so their calls are counted too.
[[gnu::destructor]] void write_call_counts() {
  const char* path = std::getenv("HIP_SIM_CALLS");
  std::FILE* file = path != nullptr ? std::fopen(path, "ae") : nullptr;
  if (file == nullptr) return;
  for (size_t i = 0; i < call_controls.size(); ++i) {
    std::fprintf(file, "%s %lu\n", kEntries[i].name.data(), call_controls[i].calls.load());
  }
  std::fclose(file);
}

Error look_up(Call call, const char* name, void** found, uint64_t flags, int* status) {
  return answer(call, [&] {
    if (name == nullptr || found == nullptr || flags > kLookUpPerThread) return kInvalidValue;
    const Entry* entry = flags == kLookUpPerThread ? find_entry(name, "_spt") : nullptr;
    if (entry == nullptr) entry = find_entry(name);
    *found = entry != nullptr ? entry->address : nullptr;
    if (status != nullptr) *status = entry != nullptr ? 0 : 1;
    return entry != nullptr ? kSuccess : kInvalidValue;
  });
}

uint64_t per_thread_by_default(uint64_t flags) {
  return flags == kLookUpDefault ? kLookUpPerThread : flags;
}

Error take(Call call, Error& error) {
  admit(call);
  this_thread.has_started = true;
  const Error taken = error;
  error = kSuccess;
  return taken;
}

template <class Body>
Error with_device(Call call, int device, const Body& body) {
  return answer(call, [&] {
    if (device < 0 || device >= kDevices) return kInvalidDevice;
    body();
    return kSuccess;
  });
}

}  // namespace

constinit thread_local Thread this_thread;
constinit sim::SpinLock state_lock;

int64_t now_ns() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

void wait_until(int64_t time_ns) {
  constexpr timespec kNap{0, 100'000};
  while (time_ns - now_ns() > 2 * kNap.tv_nsec) nanosleep(&kNap, nullptr);
  while (now_ns() < time_ns) {
  }
}

int64_t record_call_ns() { return controls.record_ns; }

bool admit(Call call) {
  CallControl& control = call_controls[static_cast<size_t>(call)];
  const uint64_t count = control.calls.fetch_add(1, std::memory_order_relaxed) + 1;
  return control.first_failing_call == 0 || count < control.first_failing_call;
}

Error leave_with(Error result) {
  this_thread.last_result = result;
  if (result != kSuccess && result != kNotReady) this_thread.last_error = result;
  return result;
}

extern "C" {

int gtime_simulated_gpu() { return 1; }

Error hipGetLastError() { return take(Call::hipGetLastError, this_thread.last_error); }

Error hipExtGetLastError() { return take(Call::hipExtGetLastError, this_thread.last_result); }

// As in AMD's runtime, hipExtGetLastError then gives what this gave.
Error hipPeekAtLastError() {
  return answer(Call::hipPeekAtLastError, [] { return this_thread.last_error; });
}

Error hipGetProcAddress(const char* name, void** found, int, uint64_t flags, int* status) {
  return look_up(Call::hipGetProcAddress, name, found, flags, status);
}

Error hipGetProcAddress_spt(const char* name, void** found, int, uint64_t flags, int* status) {
  return look_up(Call::hipGetProcAddress_spt, name, found, per_thread_by_default(flags), status);
}

Error hipGetDriverEntryPoint(const char* name, void** found, unsigned long long flags,
                             int* status) {
  return look_up(Call::hipGetDriverEntryPoint, name, found, flags, status);
}

Error hipGetDriverEntryPoint_spt(const char* name, void** found, unsigned long long flags,
                                 int* status) {
  return look_up(Call::hipGetDriverEntryPoint_spt, name, found, per_thread_by_default(flags),
                 status);
}

Error hipProfilerStart() {
  return answer(Call::hipProfilerStart, [] { return kUnsupportedCall; });
}

Error hipProfilerStop() {
  return answer(Call::hipProfilerStop, [] { return kUnsupportedCall; });
}

Error hipRuntimeGetVersion(int* version) {
  return with_device(Call::hipRuntimeGetVersion, 0, [&] { *version = version_of(7, 2) + 26'015; });
}

Error hipGetDevice(int* device) {
  return with_device(Call::hipGetDevice, 0, [&] { *device = this_thread.device; });
}

Error hipSetDevice(int device) {
  return with_device(Call::hipSetDevice, device, [&] { this_thread.device = device; });
}

Error hipGetDeviceProperties(DeviceProperties* properties, int device) {
  return with_device(Call::hipGetDeviceProperties, device, [&] {
    *properties = {.name = {"Simulated AMD GPU"},
                   .memory_bytes = size_t{192} << 30,
                   .multiprocessors = 304,
                   .architecture = {"gfx942:sramecc+:xnack-"}};
  });
}

Error hipDeviceGetUuid(std::array<char, 16>* uuid, int device) {
  return with_device(Call::hipDeviceGetUuid, device, [&] {
    std::memcpy(uuid->data(), device == 0 ? "5eed0123456789a0" : "5eed0123456789a1", uuid->size());
  });
}

Error hipDeviceGetPCIBusId(char* text, int size, int device) {
  return with_device(Call::hipDeviceGetPCIBusId, device,
                     [&] { std::snprintf(text, size, "0000:%02x:00.0", 0xc1 + device); });
}

}  // extern "C"
}  // namespace gtime::hip::fake
