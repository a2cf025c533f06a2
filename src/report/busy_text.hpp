#pragma once

// The footer's sentences on how busy each GPU was.

#include "analysis/summary.hpp"

namespace gtime {

std::vector<std::string> busy_texts(const Run& run, const Summary& summary, const View& view);
// The longest gaps of all devices.
std::vector<std::string> gap_texts(const Run& run, const Summary& summary, const View& view);

}  // namespace gtime
