#include "report/findings.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "names/demangle.hpp"
#include "report/labels.hpp"
#include "report/terminal.hpp"
#include "report/units.hpp"
#include "report/work.hpp"

namespace gtime {
namespace {

constexpr size_t kWidestName = 44;

// Puts each kind of evidence in words, with its times and counts for one step where there are
// steps.
class Wording {
 public:
  explicit Wording(const Finding& finding)
      : finding_(finding), steps_(static_cast<double>(std::max<size_t>(1, finding.steps))) {}

  std::string operator()(const Idle& found) const {
    return fmt::format("The GPU is idle for {} while the host {}.", time(finding_.at_stake_ns),
                       found.loads_data              ? "loads data"
                       : found.is_site_before_launch ? "does other work before this launch"
                                                     : "does other work");
  }
  std::string operator()(const HostWait& found) const {
    return fmt::format(
        "The host waits for the GPU {}{}, and each time the queue runs dry.",
        std::llround(found.waits / steps_) <= 1 ? "once" : count(found.waits, "time", "times"),
        each());
  }
  std::string operator()(const HostBound& found) const {
    return fmt::format("The host cannot launch fast enough: {}{}, of {} each{}.",
                       count(found.launches, "launch", "launches"), each(),
                       format_duration(found.mean_kernel_ns),
                       finding_.site != CallSite()
                           ? fmt::format("; this line makes {:.0f}%", 100 * found.share_at_site)
                           : "");
  }
  std::string operator()(const Allocation& found) const {
    return fmt::format("{} memory is allocated and freed again and again, in {}{}.",
                       found.is_pinned ? "Pinned" : "Device", count(found.calls, "call", "calls"),
                       each());
  }
  std::string operator()(const PageableCopies& found) const {
    return fmt::format("Copies {} pageable memory move {}{}, at {:.1f} GB/s.",
                       found.is_to_host ? "to" : "from",
                       format_bytes(std::llround(found.bytes / steps_)), each(), found.gb_per_s);
  }
  // AMD's matrix cores compute in fp32 too, at a fraction of their rate.
  std::string operator()(const NoTensorCores& found) const {
    return fmt::format("Matrix products take {} in plain fp32, without {}{}.", time(found.ns),
                       finding_.is_on_amd ? "TF32" : "tensor cores", culprit());
  }
  std::string operator()(const Misaligned& found) const {
    const CallSizes sizes = finding_.call != nullptr ? finding_.call->sizes : CallSizes();
    std::set<uint64_t> odd = {sizes.m, sizes.n, sizes.k};
    std::erase_if(odd, [](uint64_t size) { return size % 8 == 0; });
    return fmt::format(
        "A size that is no multiple of 8{} forces slow matrix kernels, which take {}{}.",
        odd.empty() ? "" : fmt::format(" ({})", joined(odd, ", ")), time(found.ns), culprit());
  }
  std::string operator()(const SlowSteps& found) const {
    constexpr const char* kCauses[] = {"", ", with the host at other work", ", in waits and copies",
                                       ", allocating memory", ", in more GPU work"};
    return fmt::format("{} of the {} steps take {}, not {}{}.", format_count(found.count),
                       format_count(finding_.steps), format_duration(found.mean_ns),
                       format_duration(found.median_ns), kCauses[static_cast<size_t>(found.cause)]);
  }
  std::string operator()(const Throttled& found) const {
    const GpuMetrics& metrics = found.metrics;
    const GpuMetrics::Throttling& why = *metrics.throttling;
    const std::string cause = why.thermal > 0 ? "heat"
                              : why.power_brake + why.hardware_slowdown > 0
                                  ? "its hardware's protection"
                                  : fmt::format("a power limit of {:.0f} W, not {:.0f}",
                                                metrics.power_limit_w.value_or(0),
                                                metrics.default_power_limit_w.value_or(0));
    return fmt::format("The card runs at {:.0f} of its {:.0f} MHz, held back by {}.",
                       *metrics.mean_sm_clock_mhz, *metrics.max_sm_clock_mhz, cause);
  }
  std::string operator()(const SharedGpu& found) const {
    return fmt::format("The card is shared with {} outside this run.",
                       format_count(found.others.peak_count, "process", "processes"));
  }
  std::string operator()(const FirstLaunches& found) const {
    return fmt::format("First launches spent {} loading code, and all kernels ran for {}.",
                       format_duration(found.load_ns), format_duration(found.kernels_ns));
  }
  std::string operator()(const SmallGrid& found) const {
    return fmt::format("Grids too small to fill the card take {}: {} has {} on {} {}{}.",
                       time(found.ns),
                       short_names({{finding_.kernel->mangled.text()}}, kWidestName).front(),
                       format_count(found.blocks, "block", "blocks"), found.multiprocessors,
                       found.is_on_rdna     ? "workgroup processors"
                       : finding_.is_on_amd ? "compute units"
                                            : "multiprocessors",
                       finding_.op.empty() ? "" : ", in " + operator_text());
  }

 private:
  std::string operator_text() const {
    const std::string size = finding_.call != nullptr ? call_text(*finding_.call) : "";
    return printable(cut_to_width(finding_.op, kWidestName) + (size.empty() ? "" : " of " + size));
  }
  std::string culprit() const {
    return finding_.op.empty() ? "" : "; the largest is " + operator_text();
  }
  const char* each() const { return finding_.steps > 0 ? " a step" : ""; }
  std::string time(double ns) const { return format_duration(ns / steps_) + each(); }
  std::string count(double all, std::string_view one, std::string_view many) const {
    return format_count(std::max<int64_t>(1, std::llround(all / steps_)), one, many);
  }

  const Finding& finding_;
  double steps_;
};

}  // namespace

const char* kind_key(const Finding& finding) {
  constexpr std::array kKeys = {
      "idle",       "host_wait",  "host_bound", "allocation", "pageable_copies", "no_tensor_cores",
      "misaligned", "slow_steps", "throttled",  "shared_gpu", "first_launches",  "small_grid"};
  static_assert(kKeys.size() == std::variant_size_v<decltype(finding.evidence)>);
  return kKeys[finding.evidence.index()];
}

const char* whole_text(const Finding& finding) {
  if (std::holds_alternative<FirstLaunches>(finding.evidence)) return "the time";
  return finding.steps > 0 ? "the step" : "the active time";
}

std::string finding_text(const Finding& finding) {
  return std::visit(Wording(finding), finding.evidence);
}

std::string where_text(const Finding& finding) {
  if (finding.site == CallSite()) return "";
  CallSite site = finding.site;
  site.function = cut_to_width(site.function, kWidestName);
  CallSite caller = finding.caller;
  caller.function.clear();
  return site_text(site) + (caller.line != 0 ? ", from " + site_text(caller) : "");
}

Json finding_json(const Finding& finding) {
  return {{"kind", kind_key(finding)},
          {"text", finding_text(finding)},
          {"advice", advice_text(finding)},
          {"at_stake_ns", whole_ns(finding.at_stake_ns)},
          {"share", rounded(finding.share)},
          {"site", site_json(finding.site, site_text(finding.site))},
          {"caller", site_json(finding.caller, site_text(finding.caller))},
          {"kernel",
           finding.kernel != nullptr ? Json(demangle(finding.kernel->mangled.text())) : Json()},
          {"op", text_or_null(finding.op)},
          {"call", call_json(finding.call)}};
}

}  // namespace gtime
