#pragma once

// Reads the figures of a JSON report, which may have been edited.

#include <fmt/format.h>

#include <stdexcept>

#include "report/json.hpp"

namespace gtime::diff {

// No value for null. Throws std::invalid_argument if it is negative.
inline std::optional<double> number_at(const Json& object, const char* key) {
  const Json& value = object.at(key);
  if (value.is_null()) return std::nullopt;
  if (value.get<double>() < 0) throw std::invalid_argument(fmt::format("its {} is negative", key));
  return value.get<double>();
}

// As that, for a key that earlier releases did not write.
inline std::optional<double> number_if_any(const Json& object, const char* key) {
  return object.contains(key) ? number_at(object, key) : std::nullopt;
}

inline uint64_t count_at(const Json& object, const char* key) { return object.at(key); }

}  // namespace gtime::diff
