#pragma once

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <cstdint>
#include <cstring>

// Conventions of the HSA interface, shared by the files that implement it.
namespace gtime::sim::hsa {

// Most handles are the address of our object.
template <typename Object, typename Handle>
Object* object_of(Handle handle) {
  return reinterpret_cast<Object*>(handle.handle);
}

inline uint64_t handle_of(const void* object) { return reinterpret_cast<uint64_t>(object); }

// An agent's handle counts up from the one CPU through the GPUs.
constexpr hsa_agent_t kCpu{1};
constexpr int kMaxDevices = 64;

inline bool is_gpu(hsa_agent_t agent) { return agent.handle > kCpu.handle; }
inline hsa_agent_t agent_of(int device) { return {kCpu.handle + 1 + device}; }
inline int device_of(hsa_agent_t agent) { return static_cast<int>(agent.handle - kCpu.handle - 1); }

// Answers a query. The attribute fixes the type, so callers spell it out.
template <typename Value>
hsa_status_t answer(void* result, const Value& value) {
  std::memcpy(result, &value, sizeof(Value));
  return HSA_STATUS_SUCCESS;
}

uint64_t free_bytes(hsa_agent_t gpu);
void run_due_handlers();

}  // namespace gtime::sim::hsa
