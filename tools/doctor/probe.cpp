#include "doctor/probe.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "common/shim.hpp"
#include "config/values.hpp"
#include "os/host.hpp"

namespace gtime::doctor {
namespace {

// Too few to fill the driver's queue, where a call would wait for the GPU.
constexpr int kBatchLaunches = 100;
constexpr int kBatches = 21;
// Keeps a stream busy for longer than it takes to queue a known kernel's launches.
constexpr uint64_t kBlockerNs = 10'000'000;
// The kernel for everything else comes after the known ones.
constexpr size_t kFiller = kKnownKernels.size();

// A line of fields with tabs between. It is sent at once, since the next call may never return.
template <class... Fields>
void print_fields(std::string line, const Fields&... fields) {
  ((line += fmt::format("\t{}", fields)), ...);
  std::puts(line.c_str());
  std::fflush(stdout);
}

int64_t time_batch_ns(Backend& gpu, const LatencyCase& test, int launches) {
  const int64_t start_ns = monotonic_now_ns();
  for (int i = 0; i < launches; ++i) {
    gpu.launch(kFiller, 0, test.stream);
    if (test.wait == Wait::each) gpu.wait(test.stream);
  }
  if (test.wait == Wait::end) gpu.wait(test.stream);
  const int64_t elapsed_ns = monotonic_now_ns() - start_ns;
  gpu.wait(test.stream);
  return elapsed_ns;
}

int64_t latency_ns(Backend& gpu, const LatencyCase& test) {
  if (test.once) return time_batch_ns(gpu, test, 1);
  std::vector<int64_t> batches_ns(kBatches);
  for (int64_t& batch_ns : batches_ns) batch_ns = time_batch_ns(gpu, test, kBatchLaunches);
  return median(std::move(batches_ns)) / kBatchLaunches;
}

void run_known_kernels(Backend& gpu) {
  constexpr StreamChoice kStream = StreamChoice::created;
  for (size_t index = 0; index < kKnownKernels.size(); ++index) {
    const KnownKernel& kernel = kKnownKernels[index];
    if (kernel.busy) gpu.launch(kFiller, kBlockerNs, kStream);
    for (uint64_t i = 0; i < kKnownLaunches; ++i) {
      gpu.launch(index, kernel.spin_ns, kStream);
      if (!kernel.busy) gpu.wait(kStream);
    }
    gpu.wait(kStream);
  }
}

size_t list_devices(Backend& gpu) {
  const DriverInfo driver = gpu.driver();
  print_fields("driver", driver.version, driver.library, driver.simulated);
  const std::vector<DeviceInfo> devices = gpu.find_devices();
  for (const DeviceInfo& each : devices) {
    print_fields("device", each.name, each.architecture, each.multiprocessors, each.memory_bytes);
  }
  return devices.size();
}

void open_device(Backend& gpu, int device, size_t devices) {
  if (static_cast<size_t>(device) >= devices) {
    throw BadSetting(
        fmt::format("--device: there is no device {}; the last is {}", device, devices - 1));
  }
  std::vector<std::string> names(kFiller + 1, "filler");
  std::ranges::transform(kKnownKernels, names.begin(), &KnownKernel::name);
  // hiprtc crashes on an architecture that it does not know.
  print_fields("compiling", true);
  const std::optional<SpinClock> clock = gpu.open(device, names);
  print_fields("compiling", false);
  if (clock) print_fields("clock", clock->khz, clock->assumed);
}

void probe(const std::string& task, const Vendor& vendor, int device) {
  if (task == kLoadTask) {
    // The dynamic loader only warns of a preload that it cannot use.
    if (dlopen(kShimFile, RTLD_LAZY | RTLD_NOLOAD) != nullptr) return;
    throw std::runtime_error("the dynamic loader left it out");
  }
  const std::unique_ptr<Backend> gpu = vendor.load();
  const size_t devices = list_devices(*gpu);
  if (task == kDevicesTask) return;
  open_device(*gpu, device, devices);
  for (const LatencyCase& test : kLatencyCases) print_fields("latency", latency_ns(*gpu, test));
  if (task == kFullTask) run_known_kernels(*gpu);
}

}  // namespace

int run_probe(const std::vector<std::string>& arguments) {
  if (arguments.size() != 3) throw BadSetting("this command is a part of gtime doctor");
  try {
    probe(arguments[0], parse_vendor(arguments[1]),
          static_cast<int>(parse_count(arguments[2], 0, INT32_MAX)));
    return 0;
  } catch (const std::runtime_error& error) {
    print_fields("error", error.what());
    return 1;
  }
}

ProbeResult parse_probe_output(std::string_view output) {
  ProbeResult result;
  for (const std::string_view line : split(output, "\n")) {
    const std::vector<std::string_view> views = split(line, "\t");
    const std::vector<std::string> fields(views.begin(), views.end());
    // Other libraries in the probe may print lines of their own.
    const auto is = [&](std::string_view key, size_t values) {
      return fields.size() == values + 1 && fields[0] == key;
    };
    if (is("driver", 3)) {
      result.driver = {fields[1], fields[2], parse_switch(fields[3])};
    } else if (is("device", 4)) {
      result.devices.push_back(
          {fields[1], fields[2], parse_count(fields[3]), parse_count(fields[4])});
    } else if (is("compiling", 1)) {
      result.was_compiling = parse_switch(fields[1]);
    } else if (is("clock", 2)) {
      result.spin_clock = {parse_count(fields[1]), parse_switch(fields[2])};
    } else if (is("latency", 1)) {
      result.latencies_ns.push_back(static_cast<int64_t>(parse_count(fields[1])));
    } else if (is("error", 1)) {
      result.error = fields[1];
    }
  }
  return result;
}

int64_t median(std::vector<int64_t> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace gtime::doctor
