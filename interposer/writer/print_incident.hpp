#pragma once

#include "record/schema/schema.hpp"

namespace gtime {

// Prints a hang, a GPU fault or an abort on stderr. `known` has all that the incident refers to.
void print_incident(const Incident& incident, const ProcessInfo& process, const Definitions& known,
                    int64_t now_unix_ns);

}  // namespace gtime
