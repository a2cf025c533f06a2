#include <fmt/format.h>

#include "analysis/load/gpus.hpp"
#include "doctor/diagnosis.hpp"
#include "report/labels.hpp"
#include "report/units.hpp"

namespace gtime::doctor {
namespace {

using Texts = std::vector<std::string>;

constexpr size_t kLabelWidth = 13;
constexpr const char* kUnknown = "-";

std::string labelled(std::string_view label, const Texts& texts, const Terminal& terminal) {
  return terminal.labelled(label, kLabelWidth, texts);
}

std::string duration(std::optional<int64_t> ns) { return ns ? format_duration(*ns) : kUnknown; }

std::string difference(std::optional<int64_t> ns, int64_t base_ns) {
  return ns ? (*ns < base_ns ? "-" : "+") + duration(std::abs(*ns - base_ns)) : kUnknown;
}

Texts driver_texts(const Diagnosis& diagnosis) {
  if (!diagnosis.driver) return {"none"};
  Texts texts{fmt::format("{}, {}", diagnosis.driver->version, diagnosis.driver->library)};
  if (diagnosis.driver->simulated) texts.emplace_back("simulated: these are not measurements");
  return texts;
}

Texts device_texts(const Diagnosis& diagnosis) {
  constexpr double kGibibyte = 1 << 30;
  Texts texts;
  for (const DeviceInfo& device : diagnosis.devices) {
    const bool chosen = diagnosis.devices.size() > 1 && std::ssize(texts) == diagnosis.device;
    texts.push_back(fmt::format("{}: {} ({}, {} multiprocessors, {:.1f} GiB){}", texts.size(),
                                device.name, device.architecture, device.multiprocessors,
                                static_cast<double>(device.memory_bytes) / kGibibyte,
                                chosen ? ", the one tested" : ""));
  }
  return texts.empty() ? Texts{"none"} : texts;
}

Texts spin_clock_texts(const Diagnosis& diagnosis) {
  if (!diagnosis.spin_clock) return {};
  return {fmt::format(
      "{:g} MHz, {}", static_cast<double>(diagnosis.spin_clock->khz) / 1000,
      diagnosis.spin_clock->assumed ? "assumed from the architecture" : "as the runtime reports")};
}

Texts variable_texts(const Diagnosis& diagnosis) {
  Texts texts;
  for (const auto& [name, value] : diagnosis.variables) {
    texts.push_back(fmt::format("{}={}", name, value));
  }
  return texts.empty() ? Texts{"none that change the results"} : texts;
}

Texts shim_texts(const Diagnosis& diagnosis) {
  if (diagnosis.shim.empty()) return {"none"};
  return {diagnosis.shim + (diagnosis.shim_loads ? " loads" : " does not load")};
}

Texts calibration_texts(const Diagnosis& diagnosis) {
  if (!diagnosis.calibration) return diagnosis.checks.empty() ? Texts{} : Texts{"none"};
  const Calibration& found = *diagnosis.calibration;
  const std::string source = found.samples == 0
                                 ? "assumed and not measured"
                                 : "from " + format_count(found.samples, "sample", "samples");
  Texts texts{fmt::format("fixed cost {}, empty pair {}, resolution {}; {}",
                          duration(found.fixed_ns), duration(found.empty_pair_ns),
                          duration(found.resolution_ns), source)};
  if (!has_fit(diagnosis.vendor->key)) texts[0] = "of events: " + texts[0];
  if (found.is_measured) {
    texts.push_back("the markers' cost was measured on this card with stamp kernels, which add " +
                    duration(found.stamp_ns));
  } else if (has_fit(diagnosis.vendor->key)) {
    texts.emplace_back("the markers' cost is assumed from ratios seen on H100 and H200");
  }
  if (!found.no_stamps.empty() && has_fit(diagnosis.vendor->key))
    texts.push_back("no stamp kernels: " + found.no_stamps);
  return texts;
}

Texts marker_texts(const Diagnosis& diagnosis) {
  Texts texts;
  for (const MarkerTest& test : diagnosis.markers) {
    const std::string_view name = name_of(test.method).words;
    if (test.is_default) texts.push_back(fmt::format("{} by default, and in the verdict", name));
    if (!test.problem.empty()) texts.push_back(fmt::format("not {}: {}", name, test.problem));
  }
  return texts;
}

// What each of HIP's two kinds of marker reads beyond the spin, and adds to a launch.
std::string comparison_table(const Diagnosis& diagnosis, const Terminal& terminal) {
  const auto stamps = std::ranges::find(diagnosis.markers, Method::timestamps, &MarkerTest::method);
  const auto events = std::ranges::find(diagnosis.markers, Method::event_pair, &MarkerTest::method);
  const auto has_run = [&](auto test) {
    return test != diagnosis.markers.end() && test->problem.empty();
  };
  if (!has_run(stamps) || !has_run(events)) return "";
  constexpr const char* kRow = "{:<31}  {:>10}  {:>9}";
  std::string text =
      '\n' + terminal.bold(fmt::format(kRow, "Added by", "Timestamps", "Events")) + '\n';
  for (size_t i = 0; i < kKnownKernels.size(); ++i) {
    const KnownKernel& kernel = kKnownKernels.at(i);
    const std::string label =
        fmt::format("Reading of {}, {}", duration(kernel.spin_ns), kernel.busy ? "busy" : "idle");
    text += fmt::format(kRow, label, difference(stamps->checks[i].median_ns, kernel.spin_ns),
                        difference(events->checks[i].median_ns, kernel.spin_ns)) +
            '\n';
  }
  for (size_t i = 0; i < kLatencyCases.size(); ++i) {
    const Latency& row = diagnosis.latencies[i];
    if (row.test.stream != StreamChoice::created) continue;
    text += fmt::format(kRow, row.test.label, difference(stamps->latencies_ns[i], row.plain_ns),
                        difference(events->latencies_ns[i], row.plain_ns)) +
            '\n';
  }
  return text;
}

std::string check_table(const Diagnosis& diagnosis, const Terminal& terminal) {
  if (diagnosis.checks.empty()) return "";
  constexpr const char* kRow = "{:>9}  {:<6}  {:>8}  {:>9}  {:>9}  {:>20}  ";
  const std::string heading =
      fmt::format(kRow, "Spins for", "Stream", "Timed", "Raw", "Corrected", "Allowed") + "Check";
  std::string text = '\n' + terminal.bold(heading) + '\n';
  for (const KernelCheck& row : diagnosis.checks) {
    const int64_t spin_ns = row.kernel.spin_ns;
    text += fmt::format(kRow, duration(spin_ns), row.kernel.busy ? "busy" : "idle",
                        fmt::format("{} of {}", row.timed, kKnownLaunches),
                        difference(row.raw_median_ns, spin_ns), difference(row.median_ns, spin_ns),
                        difference(row.min_ns, spin_ns) + " to " + difference(row.max_ns, spin_ns));
    text += (row.ok ? "ok" : terminal.alert("FAILED")) + '\n';
  }
  const std::string legend = "median reading less the spin; a kernel's own start and end add ";
  return text + terminal.faint(legend + (has_fit(diagnosis.vendor->key) ? "up to 1 µs" : "to it")) +
         '\n';
}

std::string latency_table(const Diagnosis& diagnosis, const Terminal& terminal) {
  if (diagnosis.latencies.empty()) return "";
  constexpr const char* kRow = "{:<31}  {:>9}  {:>9}  {:>9}";
  std::string text =
      '\n' + terminal.bold(fmt::format(kRow, "Time per launch", "Plain", "With shim", "Added")) +
      '\n';
  for (const Latency& row : diagnosis.latencies) {
    text += fmt::format(kRow, row.test.label, duration(row.plain_ns), duration(row.shim_ns),
                        difference(row.shim_ns, row.plain_ns));
    text += '\n';
  }
  return text;
}

std::string verdict_text(const Diagnosis& diagnosis) {
  if (diagnosis.verdict == Verdict::cannot_run) return "cannot run: no kernel could be tested";
  if (diagnosis.verdict == Verdict::failed) return "FAILED: do not rely on gtime's times here";
  return fmt::format("ok: gtime reads kernels {} on {}device {}",
                     has_fit(diagnosis.vendor->key) ? "correctly" : "within the allowed range",
                     diagnosis.driver && diagnosis.driver->simulated ? "simulated " : "",
                     diagnosis.device);
}

}  // namespace

std::string render_table(const Diagnosis& diagnosis, const Terminal& terminal) {
  return labelled("Driver", driver_texts(diagnosis), terminal) +
         labelled("Devices", device_texts(diagnosis), terminal) +
         labelled("Spin clock", spin_clock_texts(diagnosis), terminal) +
         labelled("Variables", variable_texts(diagnosis), terminal) +
         labelled("Shim", shim_texts(diagnosis), terminal) +
         labelled("Markers", marker_texts(diagnosis), terminal) +
         labelled("Calibration", calibration_texts(diagnosis), terminal) +
         check_table(diagnosis, terminal) + latency_table(diagnosis, terminal) +
         comparison_table(diagnosis, terminal) + '\n' +
         labelled("Note", diagnosis.notes, terminal) +
         labelled("Warning", diagnosis.warnings, terminal) +
         labelled("Problem", diagnosis.problems, terminal) +
         labelled("Verdict", {verdict_text(diagnosis)}, terminal);
}

}  // namespace gtime::doctor
