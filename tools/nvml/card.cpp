#include "nvml/card.hpp"

#include <algorithm>
#include <utility>

#include "names/text.hpp"
#include "os/host.hpp"

namespace gtime::nvml {
namespace {

constexpr float kMilli = 1000;

template <class Value, class Function, class... Arguments>
std::optional<Value> ask(const Function& function, Arguments... arguments) {
  Value value{};
  return function(arguments..., &value) == Result::success ? std::optional(value) : std::nullopt;
}

float reading(std::optional<unsigned> value, float per_unit = 1) {
  return value ? static_cast<float>(*value) / per_unit : kNotRead;
}

// `fill` takes the room and gives the count, or the room that it needs.
template <class Item, class Fill>
std::vector<Item> list_of(const Fill& fill) {
  constexpr unsigned kFirstRoom = 128;
  constexpr unsigned kMostRoom = 1 << 16;
  for (unsigned room = kFirstRoom; room <= kMostRoom; room *= 8) {
    std::vector<Item> items(room);
    unsigned count = room;
    const Result result = fill(items.data(), &count);
    if (result == Result::insufficient_size) continue;
    items.resize(result == Result::success ? std::min(count, room) : 0);
    return items;
  }
  return {};
}

}  // namespace

std::optional<Card> Card::find(const Api& api, const std::string& uuid) {
  if (const auto whole = ask<Handle>(api.nvmlDeviceGetHandleByUUID, uuid.c_str()))
    return Card(api, *whole, *whole);
  // CUDA gives only the digits, so the run has "GPU-" before those of an instance too.
  const auto instance =
      ask<Handle>(api.nvmlDeviceGetHandleByUUID, replaced(uuid, "GPU-", "MIG-").c_str());
  if (!instance) return std::nullopt;
  const auto whole = ask<Handle>(api.nvmlDeviceGetDeviceHandleFromMigDeviceHandle, *instance);
  return Card(api, *instance, whole.value_or(*instance));
}

Card::Card(const Api& api, Handle instance, Handle whole)
    : api_(&api),
      instance_(instance),
      whole_(whole),
      max_sm_clock_mhz_(
          reading(ask<unsigned>(api.nvmlDeviceGetMaxClockInfo, whole, ClockType::sm))),
      default_power_limit_w_(
          reading(ask<unsigned>(api.nvmlDeviceGetPowerManagementDefaultLimit, whole), kMilli)),
      utilization_until_us_(unix_now_ns() / 1000) {}

GpuSample Card::read() const {
  const auto clock_mhz = [&](ClockType type) {
    return reading(ask<unsigned>(api_->nvmlDeviceGetClockInfo, whole_, type));
  };
  GpuSample sample{
      .sm_clock_mhz = clock_mhz(ClockType::sm),
      .memory_clock_mhz = clock_mhz(ClockType::memory),
      .power_w = reading(ask<unsigned>(api_->nvmlDeviceGetPowerUsage, whole_), kMilli),
      .power_limit_w =
          reading(ask<unsigned>(api_->nvmlDeviceGetEnforcedPowerLimit, whole_), kMilli),
      .temperature_c = reading(ask<unsigned>(api_->nvmlDeviceGetTemperature, whole_, Sensor::gpu))};
  if (const auto memory = ask<Memory>(api_->nvmlDeviceGetMemoryInfo, instance_))
    sample.memory_mib = static_cast<float>(memory->used) / kBytesPerMib;
  if (const auto rates = ask<Utilization>(api_->nvmlDeviceGetUtilizationRates, instance_))
    sample.utilization = reading(rates->gpu_percent, 100);
  read_throttling(sample);
  return sample;
}

void Card::read_throttling(GpuSample& sample) const {
  auto reasons = ask<unsigned long long>(api_->nvmlDeviceGetCurrentClocksEventReasons, whole_);
  // Its name in older drivers.
  if (!reasons)
    reasons = ask<unsigned long long>(api_->nvmlDeviceGetCurrentClocksThrottleReasons, whole_);
  if (!reasons) return;
  // Nothing is held back on a card that has no work.
  const auto share = [&](unsigned long long bits) {
    return (*reasons & bits) != 0 && (*reasons & kIdle) == 0 ? 1.0F : 0.0F;
  };
  sample.power_cap = share(kPowerCap);
  sample.thermal = share(kSoftwareThermal | kHardwareThermal);
  sample.hardware_slowdown = share(kHardwareSlowdown);
  sample.power_brake = share(kPowerBrake);
  const bool is_limit_lowered =
      was_read(sample.power_limit_w) && sample.power_limit_w < default_power_limit_w_;
  sample.unusual_throttling =
      std::max({sample.thermal, sample.hardware_slowdown, sample.power_brake,
                is_limit_lowered ? sample.power_cap : 0});
}

double Card::take_energy_j() {
  const auto now_mj = ask<unsigned long long>(api_->nvmlDeviceGetTotalEnergyConsumption, whole_);
  if (!now_mj) return kNotRead;
  // The counter starts again with the driver.
  const auto before_mj = std::min(*now_mj, std::exchange(energy_mj_, now_mj).value_or(*now_mj));
  return static_cast<double>(*now_mj - before_mj) / kMilli;
}

std::vector<ProcessEntry> Card::processes() const {
  const auto listed_by = [&](const auto& function) {
    return list_of<ProcessEntry>(
        [&](ProcessEntry* items, unsigned* count) { return function(instance_, count, items); });
  };
  // Under MPS the usual list has the server, which works for the run too.
  std::vector<ProcessEntry> clients = listed_by(api_->nvmlDeviceGetMPSComputeRunningProcesses_v3);
  if (!clients.empty()) return clients;
  return listed_by(api_->nvmlDeviceGetComputeRunningProcesses_v3);
}

std::vector<ProcessUtilization> Card::take_utilization() {
  auto samples = list_of<ProcessUtilization>([&](ProcessUtilization* items, unsigned* count) {
    return api_->nvmlDeviceGetProcessUtilization(instance_, items, count, utilization_until_us_);
  });
  // A driver may leave the count as it was, and the rest of the room untouched.
  std::erase_if(samples, [](const ProcessUtilization& sample) { return sample.at_us == 0; });
  for (const ProcessUtilization& sample : samples)
    utilization_until_us_ = std::max(utilization_until_us_, sample.at_us);
  return samples;
}

}  // namespace gtime::nvml
