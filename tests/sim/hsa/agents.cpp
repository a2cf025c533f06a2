// The machine as the runtime discovers it: one CPU and some gfx90a GPUs.

#include <string_view>

#include "api.h"
#include "host.h"
#include "timeline.h"

namespace gtime::sim::hsa {
namespace {

// Attributes that the ROCm 5.2 headers lack.
constexpr int kAgentMemoryAvailable = 0xA015;
constexpr int kAgentTimestampFrequency = 0xA016;
constexpr int kAgentCopyEngines = 0xA10A;
constexpr int kAgentAcceleratorDies = 0xA111;
constexpr int kAgentMemoryProperties = 0xA114;
constexpr int kAgentMostScratch = 0xA116;
constexpr int kAgentScratchLimit = 0xA117;
constexpr int kSystemVirtualMemorySupported = 0x205;

constexpr std::string_view kIsaName = "amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-";
constexpr uint16_t kWorkgroupLimit = 1024;

int read_device_count() {
  const char* text = std::getenv("HSA_SIM_DEVICES");
  if (text == nullptr || *text == '\0') return 2;
  char* end = nullptr;
  const long count = std::strtol(text, &end, 10);
  // A mistyped control would let a test pass without testing anything.
  if (*end != '\0' || count < 0 || count > kMaxDevices) die("HSA_SIM_DEVICES cannot hold", text);
  return static_cast<int>(count);
}

int device_count() {
  static const int count = read_device_count();
  return count;
}

hsa_status_t answer_text(void* result, const char* text) {
  std::memcpy(result, text, std::strlen(text) + 1);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t answer_uuid(void* result, int device) {
  char uuid[32];
  std::snprintf(uuid, sizeof uuid, "GPU-51a0000000%06x", device + 1);
  return answer_text(result, uuid);
}

// Registers that the runtime writes to flush the host's stores.
hsa_amd_hdp_flush_t flush_registers() {
  static uint32_t memory_flush = 0;
  static uint32_t register_flush = 0;
  return {&memory_flush, &register_flush};
}

hsa_status_t describe_gpu(hsa_agent_t gpu, int attribute, void* result) {
  switch (attribute) {
    case HSA_AGENT_INFO_NAME:
      return answer_text(result, "gfx90a");
    case HSA_AMD_AGENT_INFO_PRODUCT_NAME:
      return answer_text(result, "Simulated AMD GPU");
    case HSA_AMD_AGENT_INFO_UUID:
      return answer_uuid(result, device_of(gpu));
    case HSA_AMD_AGENT_INFO_BDFID:  // the PCI bus is the second byte
      return answer<uint32_t>(result, (device_of(gpu) + 1) << 8);
    case HSA_AMD_AGENT_INFO_DRIVER_NODE_ID:
      return answer<uint32_t>(result, device_of(gpu) + 1);
    case HSA_AMD_AGENT_INFO_CHIP_ID:
      return answer<uint32_t>(result, 0x740f);
    case HSA_AGENT_INFO_PROFILE:
      return answer(result, HSA_PROFILE_BASE);
    case HSA_AGENT_INFO_VERSION_MAJOR:
    case HSA_AGENT_INFO_VERSION_MINOR:
      return answer<uint16_t>(result, 1);
    case HSA_AGENT_INFO_EXTENSIONS:
      return answer<uint8_t[128]>(result, {});
    case kAgentMemoryProperties:
      return answer<uint8_t[8]>(result, {});
    case HSA_AMD_AGENT_INFO_ASIC_REVISION:
    case HSA_AMD_AGENT_INFO_DOMAIN:
      return answer<uint32_t>(result, 0);
    case HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT:
    case HSA_AMD_AGENT_INFO_COOPERATIVE_COMPUTE_UNIT_COUNT:
      return answer<uint32_t>(result, 104);
    case HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU:
      return answer<uint32_t>(result, 4);
    case HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU:
      return answer<uint32_t>(result, 32);
    case HSA_AGENT_INFO_WAVEFRONT_SIZE:
    case HSA_AMD_AGENT_INFO_CACHELINE_SIZE:
      return answer<uint32_t>(result, 64);
    case HSA_AGENT_INFO_WORKGROUP_MAX_SIZE:
      return answer<uint32_t>(result, kWorkgroupLimit);
    case HSA_AGENT_INFO_WORKGROUP_MAX_DIM:
      return answer<uint16_t[3]>(result, {kWorkgroupLimit, kWorkgroupLimit, kWorkgroupLimit});
    case HSA_AGENT_INFO_QUEUE_MAX_SIZE:
      return answer<uint32_t>(result, 1 << 17);
    case HSA_AGENT_INFO_CACHE_SIZE:
      return answer<uint32_t[4]>(result, {16 << 10, 8 << 20, 0, 0});
    case HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY:
    case HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY:
      return answer<uint32_t>(result, 1600);
    case HSA_AMD_AGENT_INFO_MEMORY_WIDTH:
      return answer<uint32_t>(result, 4096);
    case kAgentMemoryAvailable:
      return answer<uint64_t>(result, free_bytes(gpu));
    case kAgentTimestampFrequency:
      return answer<uint64_t>(result, kNsPerSecond);
    case kAgentAcceleratorDies:
      return answer<uint32_t>(result, 1);
    case kAgentMostScratch:
    case kAgentScratchLimit:
      return answer<uint64_t>(result, 1 << 27);
    case kAgentCopyEngines:
      return answer<uint32_t>(result, 2);
    case HSA_AMD_AGENT_INFO_HDP_FLUSH:
      return answer(result, flush_registers());
    case HSA_AMD_AGENT_INFO_COOPERATIVE_QUEUES:
      return answer(result, true);
    case HSA_AMD_AGENT_INFO_SVM_DIRECT_HOST_ACCESS:
      return answer(result, false);
    default:
      return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}

}  // namespace

extern "C" {

int gtime_simulated_gpu() { return 1; }

hsa_status_t hsa_init() {
  // Both read a control, and a malformed one should abort at once.
  device_count();
  timeline();
  // A handler that came later than on a card would find the runtime's streams destroyed.
  std::atexit(run_due_handlers);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_status_string(hsa_status_t, const char** text) {
  *text = "error in the simulated HSA library";
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_system_get_info(hsa_system_info_t attribute, void* result) {
  switch (static_cast<int>(attribute)) {
    case HSA_SYSTEM_INFO_TIMESTAMP:
      return answer<uint64_t>(result, now_ns());
    case HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY:
      return answer<uint64_t>(result, kNsPerSecond);
    case HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED:
    case HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT:
    case kSystemVirtualMemorySupported:
      return answer(result, false);
    default:
      return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}

hsa_status_t hsa_iterate_agents(hsa_status_t (*visit)(hsa_agent_t, void*), void* data) {
  hsa_status_t status = visit(kCpu, data);
  for (int device = 0; device < device_count() && status == HSA_STATUS_SUCCESS; ++device) {
    status = visit(agent_of(device), data);
  }
  return status;
}

hsa_status_t hsa_agent_get_info(hsa_agent_t agent, hsa_agent_info_t attribute, void* result) {
  if (attribute == HSA_AGENT_INFO_DEVICE) {
    return answer(result, is_gpu(agent) ? HSA_DEVICE_TYPE_GPU : HSA_DEVICE_TYPE_CPU);
  }
  return is_gpu(agent) ? describe_gpu(agent, attribute, result) : HSA_STATUS_ERROR_INVALID_ARGUMENT;
}

hsa_status_t hsa_agent_iterate_isas(hsa_agent_t, hsa_status_t (*visit)(hsa_isa_t, void*),
                                    void* data) {
  return visit({handle_of(&kIsaName)}, data);
}

hsa_status_t hsa_isa_get_info_alt(hsa_isa_t, hsa_isa_info_t attribute, void* result) {
  if (attribute == HSA_ISA_INFO_NAME_LENGTH) return answer<uint32_t>(result, kIsaName.size());
  if (attribute != HSA_ISA_INFO_NAME) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  kIsaName.copy(static_cast<char*>(result), kIsaName.size());
  return HSA_STATUS_SUCCESS;
}

// The assembler name exports the call without repeating the parameters, which it never reads.
#define RETURNS(name, status)                  \
  hsa_status_t unmodelled_##name() asm(#name); \
  hsa_status_t unmodelled_##name() { return status; }
#define IGNORED(name) RETURNS(name, HSA_STATUS_SUCCESS)
#define REFUSED(name) RETURNS(name, HSA_STATUS_ERROR)
#include "unmodelled.inc"

}  // extern "C"
}  // namespace gtime::sim::hsa
