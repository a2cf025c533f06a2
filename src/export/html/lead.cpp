// What the page opens with: the step, where its time goes, and the findings.

#include "export/html/sections.hpp"
#include "report/findings.hpp"
#include "report/steps.hpp"

namespace gtime::html {

Json step_json(const Run& run) {
  const std::vector<std::string> texts = step_texts(run);
  if (texts.empty()) return nullptr;
  const Json steps = steps_json(run);
  const bool repeats = !steps.is_null();
  const Json figures = repeats ? steps : busy_json(run);
  Json parts = Json::array();
  for (const auto& [name, part] : kStepParts) {
    if (const Json& ns = figures.at(std::string(name) + "_ns"); !ns.is_null())
      parts.push_back({name, ns});
  }
  return {{"repeats", repeats},
          {"time", texts.front()},
          {"split", texts.back()},
          {"parts", parts},
          {"estimated", figures.at("estimated")}};
}

Json findings_json(const Summary& summary) {
  return array_of(summary.findings, [](const Finding& finding) {
    return Json{{"share", finding.share},
                {"whole", whole_text(finding)},
                {"site", page_text(where_text(finding))},
                {"text", page_text(finding_text(finding))},
                {"advice", page_text(advice_text(finding))}};
  });
}

}  // namespace gtime::html
