#pragma once

#include "diff/side.hpp"
#include "report/json.hpp"

namespace gtime::diff {

// What a report says of the machine, the libraries and the settings, each in one spelling.
std::map<FactKey, Fact> facts_of(const Json& report, const Settings& filters);

}  // namespace gtime::diff
