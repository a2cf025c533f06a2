#pragma once

// The interface between the HIP runtime and a tracer, which no installed header declares whole. It
// is as AMD's source has it in prof_protocol.h, activity.hpp and hip_prof_api.h.

#include <cstddef>
#include <cstdint>

#include "hip_abi/api.hpp"

namespace gtime::hip {

// activity_domain_t.
inline constexpr uint32_t kCommandDomain = 2;
inline constexpr uint32_t kApiDomain = 3;

// The operations of the first.
inline constexpr uint32_t kDispatch = 0;
inline constexpr uint32_t kCopy = 1;

// A callback's answers.
inline constexpr int kEnabled = 0;
inline constexpr int kDisabled = -1;

// In place of a record, lower addresses are questions. 0 asks whether an operation is enabled.
inline constexpr uintptr_t kFirstRecordAddress = 4096;

// The command that stands for a graph's kernels, whose packets were made in advance.
inline constexpr uint32_t kGraphPacketsCommand = 0x11F1;

// activity_record_t.
struct CommandRecord {
  uint32_t domain;
  uint32_t command;
  uint32_t operation;
  uint64_t correlation_id;
  uint64_t begin_ns;  // on CLOCK_BOOTTIME
  uint64_t end_ns;
  int device;
  uint64_t queue;
  const char* kernel_name;  // of a dispatch
};

// hip_api_trace_data_t, which the runtime leaves uninitialised. It starts with the correlation id,
// and ends with these, behind a union of all calls' arguments.
struct ApiCallbacks {
  using Function = void (*)(uint32_t call, void* trace_data);
  Function on_enter;
  Function on_exit;
};
// The union is as large as hipDeviceProp_t makes it.
constexpr size_t api_callbacks_offset_for(int version) {
  return version >= version_of(6, 0) ? 1536 : 856;
}

// hsa_amd_profiling_dispatch_time_t.
struct DispatchTime {
  uint64_t begin_ns = 0;
  uint64_t end_ns = 0;
  bool operator==(const DispatchTime&) const = default;
};

}  // namespace gtime::hip
