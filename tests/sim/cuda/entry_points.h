#pragma once

#include <span>
#include <string_view>

namespace gtime::sim {

// One exported function, as cuGetProcAddress knows it.
struct EntryPoint {
  std::string_view base_name;
  int version;
  bool per_thread;
  void* function;
};

// exports.cpp defines these, and is compiled once for each driver version.
std::span<const EntryPoint> entry_points();
int driver_version();

}  // namespace gtime::sim
