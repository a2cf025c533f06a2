#include "diff/step_profile.hpp"

#include <algorithm>
#include <filesystem>

#include "diff/report_values.hpp"
#include "report/labels.hpp"

namespace gtime::diff {
namespace {

std::string text_at(const Json& object, const char* key) {
  if (object.is_null() || object.at(key).is_null()) return "";
  return clean_text(object.at(key).get<std::string>());
}

ReportedFinding finding_of(const Json& finding) {
  const Json& site = finding.at("site");
  return {.kind = text_at(finding, "kind"),
          .function = std::filesystem::path(text_at(site, "file")).filename().native() + ':' +
                      text_at(site, "function"),
          .where = text_at(site, "text"),
          .text = text_at(finding, "text"),
          .advice = text_at(finding, "advice"),
          .share = number_at(finding, "share").value_or(0),
          .json = finding};
}

double sum_over(const Json& rows, const char* key) {
  double sum = 0;
  for (const Json& row : rows) sum += number_if_any(row, key).value_or(0);
  return sum;
}

bool is_burst(const Json& report, const StepProfile& steps) {
  constexpr double kLongestLaunchGapNs = 1'000'000;
  return number_at(report.at("steps"), "launches") <= 1 && steps.range.empty() &&
         sum_over(report.at("graphs"), "launches_per_step") == 0 &&
         2 * sum_over(report.at("waits"), "calls") < steps.count &&
         (steps.median_ns < kLongestLaunchGapNs || 2 * steps.host_ns < steps.mean_ns);
}

// Ranks keep in step with each other, so the steps of one stand for all.
bool has_other_work(const Json& report, const StepProfile& steps) {
  constexpr double kLeastShare = 0.05;
  const std::optional<double> warm_up_ns = number_at(report.at("steps"), "warm_up_ns");
  if (!warm_up_ns || !report.at("ranks").is_null()) return false;
  // The last iteration may be in no step.
  const double in_loop_ns =
      (steps.count + 1 + number_at(report.at("steps"), "one_time").value_or(0)) *
      sum_over(report.at("kernels"), "per_step_ns");
  return (1 - kLeastShare) * number_at(report, "total_ns").value_or(0) > in_loop_ns + *warm_up_ns;
}

}  // namespace

StepProfile StepProfile::scaled(double factor) const {
  StepProfile steps = *this;
  for (double* ns : {&steps.median_ns, &steps.mean_ns, &steps.p25_ns, &steps.p75_ns,
                     &steps.one_time_ns, &steps.host_ns})
    *ns *= factor;
  for (std::optional<double>& ns : steps.parts_ns) {
    if (ns) *ns *= factor;
  }
  return steps;
}

std::optional<StepProfile> step_profile_of(const Json& report) {
  if (!report.contains("steps") || report.at("steps").is_null()) return std::nullopt;
  const Json& json = report.at("steps");
  const auto at = [&](const char* key) { return number_at(json, key).value_or(0); };
  StepProfile steps{.count = at("count"),
                    .slow = at("slow"),
                    .median_ns = at("median_ns"),
                    .mean_ns = at("mean_ns"),
                    .p25_ns = at("p25_ns"),
                    .p75_ns = at("p75_ns"),
                    .range = text_at(json, "range")};
  if (std::min({steps.count, steps.median_ns, steps.mean_ns}) < 1)
    throw std::invalid_argument("its steps have no count or no time");
  steps.one_time_ns =
      std::max(0.0, at("one_time_ns") - at("one_time") * steps.median_ns) / steps.count;
  for (size_t i = 0; i < kStepParts.size(); ++i)
    steps.parts_ns[i] = number_at(json, fmt::format("{}_ns", kStepParts[i].first).c_str());
  steps.host_ns = number_at(json, "idle_ns").value_or(steps.mean_ns) + at("copies_ns");
  steps.is_burst = is_burst(report, steps);
  steps.has_other_work = has_other_work(report, steps);
  for (const Json& finding : report.at("findings")) steps.findings.push_back(finding_of(finding));
  return steps;
}

}  // namespace gtime::diff
