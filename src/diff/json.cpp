#include "report/json.hpp"

#include <algorithm>
#include <cmath>

#include "diff/render.hpp"

namespace gtime::diff {
namespace {

Json profile_json(const Profile& profile) {
  return {{"path", profile.path},
          {"command", profile.command},
          {"simulated", profile.is_simulated},
          {"compared_share", profile.selected_share()}};
}

Json times_json(const KernelTimes* times) {
  if (times == nullptr) return nullptr;
  return {{"launches", times->launches},
          {"launches_lower_bound", times->has_uncounted},
          {"total_ns", whole_ns(times->total_ns)},
          {"median_ns", whole_ns(times->median_ns)}};
}

void add_change(Json& object, const Change& change, const std::optional<GateResult>& gate) {
  const std::optional<double> fraction = change.fraction();
  const bool is_known = change.verdict != Verdict::unknown;
  object.update(Json{{"verdict", key_of(change.verdict)},
                     {"old", times_json(change.before)},
                     {"new", times_json(change.after)},
                     {"change_ns", is_known ? whole_ns(change.change_ns) : Json()},
                     {"change", fraction ? Json(std::round(*fraction * 1e5) / 1e5) : Json()},
                     {"noise_ns", is_known ? whole_ns(change.noise_ns) : Json()},
                     {"fails", gate && std::ranges::count(gate->failures, &change) > 0}});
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
  add_change(report["total"], comparison.total, result.gate);
  Json& replays = report["replays"];
  if (comparison.replays) add_change(replays, *comparison.replays, result.gate);
  const size_t shown = std::min(comparison.kernels.size(), result.view.top.value_or(SIZE_MAX));
  Json& kernels = report["kernels"] = Json::array();
  for (const Change& change : std::span(comparison.kernels).first(shown)) {
    Json object = {{"name", change.latest().name},
                   {"replaces", change.is_replacement() ? Json(change.before->name) : Json()}};
    add_change(object, change, result.gate);
    kernels.push_back(std::move(object));
  }
  report["kernels_omitted"] = comparison.kernels.size() - shown;
  return json_text(report, 2) + '\n';
}

}  // namespace gtime::diff
