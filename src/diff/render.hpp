#pragma once

// Shows the result of gtime diff as a table, as Markdown or as JSON.

#include "config/settings.hpp"
#include "diff/gate.hpp"
#include "report/terminal.hpp"

namespace gtime::diff {

struct Result {
  const Comparison& comparison;
  std::optional<GateResult> gate;
  View view;  // only its top and full_names count
};

std::string render_table(const Result& result, const Terminal& terminal);
std::string render_markdown(const Result& result);
// Its keys are a promise: see docs/reference/diff.md.
std::string render_json(const Result& result);

// The outcome first, and then each reason.
std::vector<std::string> gate_texts(const Comparison& comparison, const GateResult& gate);

}  // namespace gtime::diff
