#pragma once

#include "analysis/run.hpp"
#include "report/footer.hpp"
#include "report/json.hpp"

namespace gtime {

// For how long it has gone on, or went on.
double hang_ns(const Incident& hang, const Process& process);

// The first few, with those first that the others may be waiting for.
std::vector<FooterEntry> incident_entries(const Run& run);
Json incidents_json(const Run& run);

}  // namespace gtime
