#include "report/json.hpp"

#include <algorithm>
#include <cmath>

#include "diff/render.hpp"

namespace gtime::diff {
namespace {

Json side_json(const Side& side) {
  return {{"path", side.path}, {"command", side.command}, {"simulated", side.is_simulated}};
}

Json figures_json(const Figures* figures) {
  if (figures == nullptr) return nullptr;
  return {{"launches", figures->launches},
          {"total_ns", whole_ns(figures->total_ns)},
          {"median_ns", whole_ns(figures->median_ns)}};
}

void add_change(Json& object, const Change& change, const std::optional<Judgement>& judgement) {
  const std::optional<double> fraction = change.fraction();
  const bool is_known = change.verdict != Verdict::unknown;
  object.update(Json{{"verdict", key_of(change.verdict)},
                     {"old", figures_json(change.before)},
                     {"new", figures_json(change.after)},
                     {"change_ns", is_known ? whole_ns(change.change_ns) : Json()},
                     {"change", fraction ? Json(std::round(*fraction * 1e5) / 1e5) : Json()},
                     {"noise_ns", is_known ? whole_ns(change.noise_ns) : Json()},
                     {"fails", judgement && std::ranges::count(judgement->failures, &change) > 0}});
}

Json gate_json(const Result& result) {
  if (!result.judgement) return nullptr;
  constexpr std::array kOutcomes = {"passed", "failed", "refused"};
  const Judgement& judgement = *result.judgement;
  return {{"outcome", kOutcomes[static_cast<size_t>(judgement.outcome)]},
          {"fail_over", judgement.limits.growth},
          {"min_share", judgement.limits.min_share},
          {"texts", gate_texts(result.comparison, judgement)}};
}

}  // namespace

std::string render_json(const Result& result) {
  const Comparison& comparison = result.comparison;
  Json report = {{"diff_schema", 1},
                 {"old", side_json(comparison.before)},
                 {"new", side_json(comparison.after)},
                 {"gate", gate_json(result)},
                 {"obstacles", comparison.obstacles},
                 {"facts", Json::array()}};
  for (const FactChange& fact : comparison.facts)
    report["facts"].push_back({{"name", fact.title},
                               {"old", text_or_null(fact.before)},
                               {"new", text_or_null(fact.after)}});
  for (size_t i = 0; i < kTimeKinds.size(); ++i) {
    report["times"][kTimeKinds[i].key] = {{"old_ns", whole_ns(comparison.before.times_ns[i])},
                                          {"new_ns", whole_ns(comparison.after.times_ns[i])}};
  }
  add_change(report["total"], comparison.total, result.judgement);
  Json& replays = report["replays"];
  if (comparison.replays) add_change(replays, *comparison.replays, result.judgement);
  const size_t shown = std::min(comparison.kernels.size(), result.view.top.value_or(SIZE_MAX));
  Json& kernels = report["kernels"] = Json::array();
  for (const Change& change : std::span(comparison.kernels).first(shown)) {
    Json object = {{"name", change.latest().name},
                   {"replaces", change.is_replacement() ? Json(change.before->name) : Json()}};
    add_change(object, change, result.judgement);
    kernels.push_back(std::move(object));
  }
  report["kernels_omitted"] = comparison.kernels.size() - shown;
  return json_text(report, 2) + '\n';
}

}  // namespace gtime::diff
