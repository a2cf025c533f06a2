#pragma once

namespace gtime {

inline constexpr const char* kName = "gtime-run";

}  // namespace gtime
