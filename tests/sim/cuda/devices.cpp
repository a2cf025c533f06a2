#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "api.h"
#include "controls.h"
#include "internal.h"

namespace gtime::sim {
namespace {

enum class Life { kNew, kInitialized, kForked };

std::atomic<Life> life{Life::kNew};

void inject_tool() {
  static std::atomic<bool> has_tried{false};
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  if (path == nullptr || *path == '\0' || has_tried.exchange(true)) return;
  void* tool = dlopen(path, RTLD_NOW);
  if (void* entry = tool != nullptr ? dlsym(tool, "InitializeInjection") : nullptr)
    reinterpret_cast<int (*)()>(entry)();
}

void require_device(CUdevice ordinal) {
  require(ordinal >= 0 && ordinal < controls().device_count, CUDA_ERROR_INVALID_DEVICE);
}

unsigned pci_bus(CUdevice device) { return 0x10 + device; }

// Those of an H100. A feature that is not listed reads as absent.
unsigned attribute_value(CUdevice_attribute attribute, CUdevice device) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
      return controls().compute_capability / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
      return controls().compute_capability % 10;
    case CU_DEVICE_ATTRIBUTE_MPS_ENABLED:
      return controls().mps ? 1 : 0;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
      return kSmCount;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
      return kMaxThreadsPerBlock;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:
      return kMaxBlockDepth;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
      return kMaxGridWidth;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z:
      return kMaxGridHeight;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
      return kMaxThreadsPerSm;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR:
      return kMaxBlocksPerSm;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK:
      return kDefaultSharedBytes;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
      return kMaxSharedBytes;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
      return 32;
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE:
      return 1'980'000;
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID:
      return pci_bus(device);
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH:
    case CU_DEVICE_ATTRIBUTE_COOPERATIVE_MULTI_DEVICE_LAUNCH:
    case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH:
      return 1;
    default:
      return 0;
  }
}

}  // namespace

bool is_initialized() { return life == Life::kInitialized; }

CUresult initialize(unsigned flags) {
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  // Before the lock, which a thread that did not survive the fork may hold.
  if (life == Life::kForked) return CUDA_ERROR_NOT_INITIALIZED;
  if (controls().device_count == 0) return CUDA_ERROR_NO_DEVICE;
  inject_tool();
  const Lock lock = lock_driver();
  if (life == Life::kNew) {
    driver().devices.resize(controls().device_count);
    for (Device& device : driver().devices) device.queues.resize(controls().hardware_queues);
    pthread_atfork(nullptr, nullptr, [] { life = Life::kForked; });
    life = Life::kInitialized;
  }
  return CUDA_SUCCESS;
}

Device& find_device(CUdevice ordinal) {
  require_device(ordinal);
  return driver().devices[ordinal];
}

void device_get(CUdevice* device, int ordinal) {
  require_device(ordinal);
  required(device) = ordinal;
}

void device_get_count(int* count) { required(count) = controls().device_count; }

void device_get_name(char* name, int capacity, CUdevice device) {
  require_device(device);
  require(capacity > 0);
  std::snprintf(&required(name), capacity, "Simulated GPU%s", controls().mig ? " MIG 1g.10gb" : "");
}

void device_get_uuid(CUuuid* uuid, CUdevice device) {
  require_device(device);
  CUuuid value{"simulated-gpu-"};
  value.bytes[sizeof value.bytes - 1] = static_cast<char>(device);
  required(uuid) = value;
}

void device_get_pci_bus_id(char* id, int capacity, CUdevice device) {
  require_device(device);
  require(capacity > 0);
  std::snprintf(&required(id), capacity, "0000:%02X:00.0", pci_bus(device));
}

void device_get_attribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  require_device(device);
  require(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX);
  required(value) = static_cast<int>(attribute_value(attribute, device));
}

void device_total_memory(size_t* bytes, CUdevice device) {
  require_device(device);
  required(bytes) = kMemoryBytes;
}

}  // namespace gtime::sim
