#pragma once

// The names of a HIP release and of an AMD device, as gtime shows them.

#include <fmt/format.h>

#include <cstring>
#include <string>

#include "hip_abi/api.hpp"

namespace gtime::hip {

inline std::string version_text(int version) {
  return fmt::format("HIP {}.{}", version / version_of(1, 0),
                     version % version_of(1, 0) / version_of(0, 1));
}

template <size_t Size>
std::string text_of(const std::array<char, Size>& field) {
  return {field.data(), strnlen(field.data(), Size)};
}

// Without the features that follow it.
inline std::string architecture_of(const DeviceProperties& properties) {
  const std::string target = text_of(properties.architecture);
  return target.substr(0, target.find(':'));
}

// The runtime has no product name for a card that its table of ids lacks.
inline std::string name_of(const DeviceProperties& properties) {
  const std::string name = text_of(properties.name);
  return name.empty() ? "AMD " + architecture_of(properties) : name;
}

}  // namespace gtime::hip
