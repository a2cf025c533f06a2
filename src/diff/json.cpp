#include "report/json.hpp"

#include <algorithm>
#include <cmath>

#include "diff/render.hpp"
#include "diff/step_text.hpp"

namespace gtime::diff {
namespace {

Json profile_json(const Profile& profile) {
  return {{"path", profile.path},
          {"command", profile.command},
          {"simulated", profile.is_simulated},
          {"compared_share", profile.selected_share()}};
}

Json times_json(const KernelTimes* times, const Amount& amount, bool is_per_step) {
  if (times == nullptr) return nullptr;
  return {{"launches", times->launches},
          {"launches_lower_bound", times->has_uncounted},
          {"total_ns", whole_ns(times->total_ns)},
          {"median_ns", whole_ns(times->median_ns)},
          {"per_step_ns", is_per_step ? whole_ns(amount.ns) : Json()},
          {"launches_per_step", is_per_step ? rounded(amount.launches) : Json()}};
}

// The change and its noise are multiplied by `steps`.
Json verdict_json(const Change& change, const Result& result, double steps) {
  const std::optional<double> fraction = change.fraction();
  const bool is_known = change.verdict != Verdict::unknown;
  return {{"verdict", key_of(change.verdict)},
          {"change_ns", is_known ? whole_ns(steps * change.change_ns) : Json()},
          {"change", fraction ? Json(std::round(*fraction * 1e5) / 1e5) : Json()},
          {"noise_ns", is_known ? whole_ns(steps * change.noise_ns) : Json()},
          {"fails", result.gate && std::ranges::count(result.gate->failures, &change) > 0}};
}

// Its change_ns is that of a run as long as the old one, whatever was compared.
Json change_json(const Change& change, const Result& result, bool is_per_step) {
  const std::optional<StepComparison>& steps = result.comparison.steps;
  Json object =
      verdict_json(change, result, is_per_step ? steps->before.count / steps->old_scale : 1);
  object["old"] = times_json(change.before, change.old_amount, is_per_step);
  object["new"] = times_json(change.after, change.new_amount, is_per_step);
  return object;
}

Json kernels_json(std::span<const Change> changes, const Result& result, bool is_per_step) {
  Json kernels = Json::array();
  for (const Change& change :
       changes.first(std::min(changes.size(), result.view.top.value_or(SIZE_MAX)))) {
    Json object = {{"name", change.latest().name},
                   {"replaces", change.is_replacement() ? Json(change.before->name) : Json()}};
    object.update(change_json(change, result, is_per_step));
    kernels.push_back(std::move(object));
  }
  return kernels;
}

Json step_comparison_json(const Result& result) {
  if (!result.comparison.steps) return nullptr;
  const StepComparison& steps = *result.comparison.steps;
  const auto time_json = [&](const Change& change) {
    Json object = {{"old_ns", whole_ns(change.old_ns())}, {"new_ns", whole_ns(change.new_ns())}};
    object.update(verdict_json(change, result, 1));
    return object;
  };
  Json object = {{"median", time_json(steps.median)},
                 {"mean", time_json(steps.mean)},
                 {"old",
                  {{"count", std::llround(steps.before.count)},
                   {"divided_by", std::llround(1 / steps.old_scale)}}},
                 {"new",
                  {{"count", std::llround(steps.after.count)},
                   {"divided_by", std::llround(1 / steps.new_scale)}}},
                 {"new_findings", Json::array()}};
  for (size_t i = 0; i < kStepParts.size(); ++i) {
    object["split"][kStepParts[i].first] = {{"old_ns", whole_ns(steps.before.parts_ns[i])},
                                            {"new_ns", whole_ns(steps.after.parts_ns[i])}};
  }
  for (const ReportedFinding* finding : steps.new_findings)
    object["new_findings"].push_back(finding->json);
  return object;
}

Json gate_json(const Result& result) {
  if (!result.gate) return nullptr;
  constexpr std::array kOutcomes = {"passed", "failed", "refused"};
  const GateResult& gate = *result.gate;
  return {{"outcome", kOutcomes[static_cast<size_t>(gate.outcome)]},
          {"fail_over", gate.limits.growth},
          {"min_share", gate.limits.min_share},
          {"texts", gate_texts(result.comparison, gate)}};
}

}  // namespace

std::string render_json(const Result& result) {
  const Comparison& comparison = result.comparison;
  Json report = {{"diff_schema", 1},
                 {"steps", step_comparison_json(result)},
                 {"per_step", comparison.is_per_step()},
                 {"notes", step_notes(comparison)},
                 {"old", profile_json(comparison.before)},
                 {"new", profile_json(comparison.after)},
                 {"gate", gate_json(result)},
                 {"obstacles", comparison.obstacles},
                 {"facts", Json::array()}};
  for (const SetupChange& item : comparison.setup)
    report["facts"].push_back({{"name", item.title},
                               {"old", text_or_null(item.before)},
                               {"new", text_or_null(item.after)}});
  for (size_t i = 0; i < kTimeKinds.size(); ++i) {
    report["times"][kTimeKinds[i].key] = {{"old_ns", whole_ns(comparison.before.times_ns[i])},
                                          {"new_ns", whole_ns(comparison.after.times_ns[i])}};
  }
  const bool is_per_step = comparison.is_per_step();
  report["total"] = change_json(comparison.total, result, is_per_step);
  report["replays"] =
      comparison.replays ? change_json(*comparison.replays, result, is_per_step) : Json();
  report["kernels"] = kernels_json(comparison.kernels, result, is_per_step);
  const size_t shown = report["kernels"].size();
  report["kernels_omitted"] = comparison.kernels.size() - shown;
  report["outside_steps"] = kernels_json(comparison.outside_steps, result, false);
  return json_text(report, 2) + '\n';
}

}  // namespace gtime::diff
