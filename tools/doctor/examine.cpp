// Runs the probes and judges what they found.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "analysis/load/gpus.hpp"
#include "analysis/summary/summary.hpp"
#include "common/shim.hpp"
#include "config/job.hpp"
#include "config/output_path.hpp"
#include "doctor/diagnosis.hpp"
#include "doctor/workspace.hpp"
#include "report/units.hpp"

namespace gtime::doctor {
namespace {

namespace fs = std::filesystem;

// A kernel's own start and end make it last longer than it spins, and on some cards the
// timer that it spins on ticks only every microsecond.
constexpr int64_t kAllowedUnderNs = 1'500;
constexpr int64_t kAllowedOverNs = 3'000;
constexpr int64_t kAllowedOnePartIn = 1'000;

// The most that one measured cost may widen the range, so that a wild one cannot pass everything.
constexpr int64_t kMaxWideningNs = 10'000;

struct Tolerance {
  int64_t under_ns = kAllowedUnderNs;
  int64_t over_ns = kAllowedOverNs;
};

// With no fit, the shim takes out one empty pair, where the events may have added none or two. And
// nothing is known of a kernel's own start and end but that they are within its time on a stream.
Tolerance tolerance_for(const Diagnosis& diagnosis, const std::optional<Calibration>& calibration) {
  if (has_fit(diagnosis.vendor->key)) return {};
  const int64_t pair_ns =
      std::min(calibration.value_or(Calibration()).empty_pair_ns, kMaxWideningNs);
  const auto back_to_back = std::ranges::find(diagnosis.latencies, kBackToBackCase,
                                              [](const Latency& row) { return row.test.key; });
  const int64_t kernel_ns = std::min(back_to_back->plain_ns, kMaxWideningNs);
  return {kAllowedUnderNs + pair_ns, kAllowedOverNs + pair_ns + kernel_ns};
}

struct Readings {
  std::vector<int64_t> corrected_ns, raw_ns;
};

// From the timeline, because the totals know a median only to 0.4%.
std::map<std::string_view, Readings> readings_by_kernel(const Run& run) {
  std::map<std::string_view, Readings> readings;
  for (const Process& process : run.processes) {
    read_timeline(process.record.file, [&](const TimelineEntry& entry) {
      Readings& of_kernel = readings[kernel_of_row(process.record, entry.row).second];
      of_kernel.corrected_ns.push_back(entry.duration_ns);
      of_kernel.raw_ns.push_back(entry.raw_ns);
    });
  }
  return readings;
}

KernelCheck check_kernel(const KnownKernel& kernel, const Readings& readings,
                         const Tolerance& allowed) {
  const int64_t slack_ns = kernel.spin_ns / kAllowedOnePartIn;
  KernelCheck result{.kernel = kernel,
                     .timed = readings.corrected_ns.size(),
                     .min_ns = kernel.spin_ns - allowed.under_ns - slack_ns,
                     .max_ns = kernel.spin_ns + allowed.over_ns + slack_ns,
                     .readings_ns = readings.corrected_ns};
  if (result.timed == 0) return result;
  result.median_ns = median(readings.corrected_ns);
  result.raw_median_ns = median(readings.raw_ns);
  result.ok = result.timed > kKnownLaunches / 2 && result.median_ns >= result.min_ns &&
              result.median_ns <= result.max_ns;
  return result;
}

std::optional<Calibration> calibration_in(const Run& run) {
  for (const Gpu& gpu : gpus_of(run)) {
    if (gpu.calibration != nullptr) return *gpu.calibration;
  }
  return std::nullopt;
}

Method method_in(const Run& run) {
  const auto methods = summarize(run, View()).counts.methods;
  return methods[static_cast<size_t>(Method::timestamps)] > 0 ? Method::timestamps
                                                              : Method::event_pair;
}

std::vector<KernelCheck> check_kernels(const Run& run, const Diagnosis& diagnosis) {
  std::map<std::string_view, Readings> readings = readings_by_kernel(run);
  const Tolerance allowed = tolerance_for(diagnosis, calibration_in(run));
  std::vector<KernelCheck> checks;
  checks.reserve(kKnownKernels.size());
  for (const KnownKernel& kernel : kKnownKernels)
    checks.push_back(check_kernel(kernel, readings[kernel.name], allowed));
  return checks;
}

class Examination {
 public:
  Examination(std::vector<const Vendor*> vendors, int device, std::chrono::seconds timeout)
      : vendors_(std::move(vendors)), timeout_(timeout) {
    diagnosis_.device = device;
    diagnosis_.variables = gpu_variables(environ);
    if (const auto preload = find_variable(environ, "LD_PRELOAD")) {
      diagnosis_.variables.emplace("LD_PRELOAD", *preload);
    }
    // Both vendors keep the kernels that they compile, by default in the home folder.
    set_variable("CUDA_CACHE_PATH", workspace_.folder() / "cache");
    set_variable("AMD_COMGR_CACHE", "0");
    // hiprtc leaves its files there if it is killed.
    set_variable("TMPDIR", workspace_.folder());
  }

  Diagnosis run() {
    const bool gpu_works = probe_without_shim();
    diagnosis_.shim_loads = load_shim();
    if (gpu_works && diagnosis_.shim_loads && probe_with_shim()) judge_run();
    if (!diagnosis_.checks.empty() && !has_fit(diagnosis_.vendor->key)) {
      test_other_marker();
      note_missing_fit();
    }
    if (!diagnosis_.problems.empty()) {
      diagnosis_.verdict = gpu_works ? Verdict::failed : Verdict::cannot_run;
    }
    return diagnosis_;
  }

 private:
  fs::path run_folder() const { return workspace_.folder() / "run"; }

  ProbeResult probe(const char* task, const Vendor& vendor) const {
    const ChildEnd end = workspace_.run_self(
        {kProbeCommand, task, vendor.key, std::to_string(diagnosis_.device)}, timeout_);
    ProbeResult result = parse_probe_output(end.output);
    if (end.failure.empty()) return result;
    if (result.error.empty()) {
      result.error = fmt::format(
          "{}the test program {}",
          result.was_compiling ? "while compiling its kernels for this GPU, " : "", end.failure);
    }
    const std::vector<std::string_view> said = split(end.errors, "\n");
    if (!said.empty()) result.error += fmt::format(" ({})", fmt::join(said, " "));
    return result;
  }

  // Notes a failure as a problem that starts with `context`.
  bool succeeded(const ProbeResult& result, const std::string& context = "") {
    if (!result.error.empty()) diagnosis_.problems.push_back(context + result.error);
    return result.error.empty();
  }

  // Chooses the vendor too.
  ProbeResult probe_first_with_device() {
    ProbeResult none;
    std::vector<std::string> causes, notes;
    for (auto vendor = vendors_.begin(); vendor != vendors_.end(); ++vendor) {
      ProbeResult result = probe(kLatencyTask, **vendor);
      if (!result.devices.empty() || vendors_.size() == 1) {
        diagnosis_.vendor = *vendor;
        diagnosis_.notes = std::move(notes);
        while (++vendor != vendors_.end()) {
          if (probe(kDevicesTask, **vendor).devices.empty()) continue;
          diagnosis_.notes.push_back(fmt::format("{} has a device too; --vendor {} checks that",
                                                 (*vendor)->name, (*vendor)->key));
        }
        return result;
      }
      causes.push_back(fmt::format("{}: {}", (*vendor)->name, result.error));
      if (!result.driver) continue;
      notes.push_back("found no device for " + causes.back());
      if (!none.driver) none.driver = result.driver;
    }
    none.error = fmt::format("no GPU was found. {}", fmt::join(causes, ". "));
    return none;
  }

  bool probe_without_shim() {
    const ProbeResult result = probe_first_with_device();
    diagnosis_.driver = result.driver;
    diagnosis_.devices = result.devices;
    diagnosis_.spin_clock = result.spin_clock;
    if (!succeeded(result)) return false;
    for (size_t i = 0; i < kLatencyCases.size(); ++i) {
      diagnosis_.latencies.push_back({kLatencyCases[i], result.latencies_ns.at(i)});
    }
    return true;
  }

  bool load_shim() {
    try {
      diagnosis_.shim = find_shim();
    } catch (const std::runtime_error& error) {
      diagnosis_.problems.push_back(
          fmt::format("{}; gtime needs its bin/ and lib/ folders side by side", error.what()));
      return false;
    }
    preload_shim(diagnosis_.shim);
    set_variable("GTIME_OUTPUT", literal_output_pattern(run_folder()));
    return succeeded(probe(kLoadTask, *vendors_.front()), "the shim does not load: ");
  }

  bool probe_with_shim() {
    const ProbeResult result = probe(kFullTask, *diagnosis_.vendor);
    if (!succeeded(result, "with the shim only: ")) return false;
    for (size_t i = 0; i < kLatencyCases.size(); ++i) {
      diagnosis_.latencies[i].shim_ns = result.latencies_ns.at(i);
    }
    return true;
  }

  void judge_run() {
    try {
      const Run recorded = load_run({run_folder()});
      diagnosis_.warnings = recorded.warnings;
      diagnosis_.calibration = calibration_in(recorded);
      judge_readings(recorded);
      if (has_fit(diagnosis_.vendor->key)) return;
      MarkerTest& test = diagnosis_.markers.emplace_back(MarkerTest{
          .method = method_in(recorded), .is_default = true, .checks = diagnosis_.checks});
      for (const Latency& latency : diagnosis_.latencies)
        test.latencies_ns.push_back(latency.shim_ns.value_or(0));
    } catch (const std::runtime_error& error) {
      diagnosis_.problems.push_back(fmt::format("the shim recorded no run: {}", error.what()));
    }
  }

  void judge_readings(const Run& recorded) {
    diagnosis_.checks = check_kernels(recorded, diagnosis_);
    size_t untimed = 0;
    size_t misread = 0;
    for (const KernelCheck& result : diagnosis_.checks) {
      if (!result.ok) ++(result.timed > kKnownLaunches / 2 ? misread : untimed);
    }
    if (untimed > 0) {
      std::string problem = format_count(untimed, "kernel", "kernels") + " went mostly untimed";
      for (const Reason reason : summarize(recorded, View()).counts.untimed.reasons()) {
        problem += fmt::format("; {}", describe(reason).explanation);
      }
      diagnosis_.problems.push_back(std::move(problem));
    }
    if (misread > 0) {
      diagnosis_.problems.push_back(
          format_count(misread, "kernel", "kernels") +
          " read outside the allowed range; if other work shares this GPU, try again without it");
    }
  }

  // It has no say in the verdict, which is on what users get.
  void test_other_marker() {
    const bool wants_events = diagnosis_.markers.at(0).method == Method::timestamps;
    MarkerTest& test = diagnosis_.markers.emplace_back(
        MarkerTest{.method = wants_events ? Method::event_pair : Method::timestamps});
    const fs::path folder = workspace_.folder() / "other_run";
    set_variable("GTIME_TIMING", wants_events ? "events" : "stamps");
    set_variable("GTIME_OUTPUT", literal_output_pattern(folder));
    const ProbeResult result = probe(kFullTask, *diagnosis_.vendor);
    test.problem = result.error;
    if (!test.problem.empty()) return;
    try {
      const Run recorded = load_run({folder});
      const std::optional<Calibration> calibration = calibration_in(recorded);
      if (wants_events) diagnosis_.calibration = calibration;
      if (method_in(recorded) != test.method) {
        test.problem = calibration ? calibration->no_stamps : "nothing was timed";
        return;
      }
      test.checks = check_kernels(recorded, diagnosis_);
      test.latencies_ns = result.latencies_ns;
    } catch (const std::runtime_error& error) {
      test.problem = error.what();
    }
  }

  void note_missing_fit() {
    diagnosis_.notes.push_back(fmt::format(
        "gtime's accuracy has not been checked on {} hardware; {}. The allowed range is widened by "
        "costs measured here, so judge by the Corrected column too",
        diagnosis_.vendor->maker,
        diagnosis_.driver->simulated ? "on a real card this output is that check"
                                     : "this output is that check"));
  }

  std::vector<const Vendor*> vendors_;
  std::chrono::seconds timeout_;
  Workspace workspace_;
  Diagnosis diagnosis_;
};

}  // namespace

Diagnosis examine(const std::vector<const Vendor*>& vendors, int device,
                  std::chrono::seconds timeout) {
  return Examination(vendors, device, timeout).run();
}

}  // namespace gtime::doctor
