#pragma once

#include "record/schema/schema.hpp"

namespace gtime {

// Says on stderr what has happened. `known` has all that the incident refers to.
void announce(const Incident& incident, const ProcessInfo& process, const Definitions& known,
              int64_t now_unix_ns);

}  // namespace gtime
