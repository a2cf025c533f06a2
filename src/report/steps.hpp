#pragma once

// What a report opens with: the step, where its time goes, and the findings. And the host's waits.

#include "report/footer.hpp"
#include "report/json.hpp"

namespace gtime {

// The step's time, and then its split. Without steps, those of the busy time; empty if unknown.
std::vector<std::string> step_texts(const Run& run);
// Those, and the first findings.
inline constexpr size_t kShownFindings = 3;
std::vector<FooterEntry> lead_entries(const Run& run, const Summary& summary,
                                      size_t findings = kShownFindings);

// One of these is null, and both are for a run without a trace.
Json steps_json(const Run& run);
Json busy_json(const Run& run);

std::string render_waits(const Run& run, size_t max_rows, const Terminal& terminal);
Json waits_json(const Run& run);

}  // namespace gtime
