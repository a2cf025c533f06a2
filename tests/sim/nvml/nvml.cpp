// Stands in for libnvidia-ml.so.1, with the GPUs of the simulated driver. README.md has its
// controls.

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "nvml/api.hpp"

namespace gtime::nvml {

struct OpaqueDevice {
  bool is_mig_instance;
};

namespace {

constexpr unsigned long long kMib = 1 << 20;
constexpr unsigned kDefaultLimitW = 700;
// Above any id that Linux gives.
constexpr unsigned kFirstHostPid = 5'000'000;

OpaqueDevice whole_card{false};
OpaqueDevice mig_instance{true};

std::string control(const std::string& name) {
  const char* value = std::getenv(("NVML_SIM_" + name).c_str());
  return value != nullptr ? value : "";
}

unsigned number(const std::string& name, unsigned otherwise) {
  const std::string text = control(name);
  return text.empty() ? otherwise : static_cast<unsigned>(std::stoul(text, nullptr, 0));
}

bool lists(const std::string& name, const std::string& item) {
  return (',' + control(name) + ',').find(',' + item + ',') != std::string::npos;
}

unsigned long long now_us() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
}

// What each call does first. False if it is to fail.
bool enter(const char* call) {
  if (const std::string log = control("CALLS"); !log.empty())
    std::ofstream(log, std::ios::app) << std::to_string(getpid()) + ' ' + call + '\n';
  if (lists("CRASH", call)) std::abort();
  while (lists("HANG", call)) pause();
  return !lists("UNSUPPORTED", call);
}

template <class Value>
Result answer(const char* call, Handle device, Value* out, Value value) {
  if (!enter(call) || device->is_mig_instance) return Result::not_supported;
  *out = value;
  return Result::success;
}

template <class Item>
Result answer_list(const std::vector<Item>& items, Item* out, unsigned* count) {
  const unsigned room = *count;
  *count = static_cast<unsigned>(items.size());
  if (room < items.size()) return Result::insufficient_size;
  std::ranges::copy(items, out);
  return Result::success;
}

// Tests run side by side, so only the processes in the caller's working directory share its card.
std::vector<unsigned> pids_with_driver() {
  std::vector<unsigned> pids;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto pid = static_cast<unsigned>(std::atoi(entry.path().filename().c_str()));
    std::error_code error;
    if (pid == 0 || !std::filesystem::equivalent(entry.path() / "cwd", ".", error)) continue;
    std::ostringstream maps;
    maps << std::ifstream(entry.path() / "maps").rdbuf();
    if (maps.str().find("/libcuda.so") != std::string::npos) pids.push_back(pid);
  }
  return pids;
}

unsigned shown_pid(unsigned pid) {
  return control("PIDS") == "host" ? kFirstHostPid + pid : number("PIDS", pid);
}

std::vector<ProcessEntry> process_entries() {
  std::vector<ProcessEntry> entries;
  for (const unsigned pid : pids_with_driver()) entries.push_back({shown_pid(pid), 512 * kMib});
  return entries;
}

}  // namespace

extern "C" {

#define GTIME_NVML_DECLARE(name, parameters) [[gnu::visibility("default")]] Result name parameters;
GTIME_NVML_CALLS(GTIME_NVML_DECLARE)

Result nvmlInit_v2() { return enter(__func__) ? Result::success : Result::not_supported; }

Result nvmlDeviceGetHandleByUUID(const char* uuid, Handle* device) {
  const bool is_mig = number("MIG", 0) != 0;
  // "simulated-gpu-", in hexadecimal.
  const std::string start = (is_mig ? "MIG" : "GPU") + std::string("-73696d75-6c61-7465-642d-");
  if (!enter(__func__) || !std::string(uuid).starts_with(start)) return Result::not_found;
  *device = is_mig ? &mig_instance : &whole_card;
  return Result::success;
}

Result nvmlDeviceGetDeviceHandleFromMigDeviceHandle(Handle instance, Handle* device) {
  if (!enter(__func__) || !instance->is_mig_instance) return Result::not_supported;
  *device = &whole_card;
  return Result::success;
}

Result nvmlDeviceGetClockInfo(Handle device, ClockType type, unsigned* mhz) {
  return answer(__func__, device, mhz, type == ClockType::sm ? number("SM_MHZ", 1755) : 2619);
}

Result nvmlDeviceGetMaxClockInfo(Handle device, ClockType type, unsigned* mhz) {
  return answer(__func__, device, mhz, type == ClockType::sm ? 1980U : 2619U);
}

Result nvmlDeviceGetPowerUsage(Handle device, unsigned* mw) {
  return answer(__func__, device, mw, 1000 * number("POWER_W", 400));
}

Result nvmlDeviceGetEnforcedPowerLimit(Handle device, unsigned* mw) {
  return answer(__func__, device, mw, 1000 * number("POWER_LIMIT_W", kDefaultLimitW));
}

Result nvmlDeviceGetPowerManagementDefaultLimit(Handle device, unsigned* mw) {
  return answer(__func__, device, mw, 1000 * kDefaultLimitW);
}

Result nvmlDeviceGetTotalEnergyConsumption(Handle device, unsigned long long* mj) {
  return answer(__func__, device, mj, now_us() / 1000 * number("POWER_W", 400));
}

Result nvmlDeviceGetTemperature(Handle device, Sensor /*sensor*/, unsigned* celsius) {
  return answer(__func__, device, celsius, number("TEMPERATURE_C", 60));
}

Result nvmlDeviceGetMemoryInfo(Handle device, Memory* memory) {
  const unsigned long long total = 81920 * kMib;
  const unsigned long long used = (device->is_mig_instance ? 1024 : 2048) * kMib;
  return answer(__func__, &whole_card, memory, {total, total - used, used});
}

Result nvmlDeviceGetUtilizationRates(Handle device, Utilization* rates) {
  return answer(__func__, device, rates, {90, 30});
}

Result nvmlDeviceGetCurrentClocksEventReasons(Handle device, unsigned long long* reasons) {
  return answer<unsigned long long>(__func__, device, reasons, number("THROTTLE", 0));
}

Result nvmlDeviceGetCurrentClocksThrottleReasons(Handle device, unsigned long long* reasons) {
  return answer<unsigned long long>(__func__, device, reasons, number("THROTTLE", 0));
}

Result nvmlDeviceGetComputeRunningProcesses_v3(Handle /*device*/, unsigned* count,
                                               ProcessEntry* out) {
  if (!enter(__func__)) return Result::not_supported;
  std::vector<ProcessEntry> entries = process_entries();
  if (number("MPS", 0) != 0) entries.push_back({kFirstHostPid, 32 * kMib});
  for (unsigned left = number("EXTRA_PROCESSES", 0); left > 0; --left)
    entries.push_back({shown_pid(kFirstHostPid + left), 256 * kMib});
  return answer_list(entries, out, count);
}

Result nvmlDeviceGetMPSComputeRunningProcesses_v3(Handle /*device*/, unsigned* count,
                                                  ProcessEntry* out) {
  if (!enter(__func__)) return Result::not_supported;
  return answer_list(number("MPS", 0) != 0 ? process_entries() : std::vector<ProcessEntry>(), out,
                     count);
}

Result nvmlDeviceGetProcessUtilization(Handle device, ProcessUtilization* out, unsigned* count,
                                       unsigned long long /*since_us*/) {
  if (!enter(__func__) || device->is_mig_instance) return Result::not_supported;
  std::vector<ProcessUtilization> samples;
  for (const unsigned pid : pids_with_driver()) {
    if (!lists("IDLE", std::to_string(pid))) samples.push_back({shown_pid(pid), now_us(), 45});
  }
  return samples.empty() ? Result::not_found : answer_list(samples, out, count);
}

}  // extern "C"

}  // namespace gtime::nvml
