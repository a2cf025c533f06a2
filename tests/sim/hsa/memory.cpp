// Memory pools, all on host memory, and the copy engines.

#include <sys/mman.h>

#include <map>
#include <mutex>

#include "api.h"
#include "costs.h"
#include "timeline.h"

namespace gtime::sim::hsa {
namespace {

constexpr size_t kPoolBytes = size_t{8} << 30;
constexpr size_t kGroupBytes = 64 << 10;
constexpr size_t kPageBytes = 4096;

// A pool's handle is its owner's, then its kind.
struct Pool {
  enum Kind { kFineGrained, kCoarseGrained, kGroup, kKinds };

  hsa_agent_t owner;
  Kind kind;

  static Pool of(hsa_amd_memory_pool_t pool) {
    return {{pool.handle / kKinds}, static_cast<Kind>(pool.handle % kKinds)};
  }
  hsa_amd_memory_pool_t handle() const { return {owner.handle * kKinds + kind}; }

  uint32_t flags() const {
    if (kind != kFineGrained) return HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED;
    return HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED |
           (is_gpu(owner) ? 0 : HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT);
  }
};

struct Allocation {
  Pool pool;
  size_t size;
};

struct Memory {
  std::mutex lock;
  std::map<char*, Allocation, std::greater<>> allocations;  // lower_bound finds a pointer's base
  std::map<uint64_t, size_t> bytes_by_owner;
  std::map<uint64_t, Engine> copy_engines;
};

// Never destroyed: the runtime frees memory from its own destructors.
Memory& memory() {
  static auto* const only = new Memory;
  return *only;
}

Engine& copy_engine(hsa_agent_t agent) {
  const std::lock_guard guard(memory().lock);
  return memory().copy_engines[agent.handle];
}

// The bytes have moved already. This takes the time that they would have taken.
hsa_status_t queue_copy(hsa_agent_t agent, size_t size, uint32_t dependency_count,
                        const hsa_signal_t* dependencies, hsa_signal_t completion) {
  Command command{.duration_ns = kCopySetupNs + static_cast<int64_t>(size) / kCopyBytesPerNs,
                  .completion = object_of<Signal>(completion)};
  for (uint32_t index = 0; index < dependency_count; ++index) {
    command.awaited.push_back({object_of<Signal>(dependencies[index])});
  }
  timeline().submit(copy_engine(agent), std::move(command));
  return HSA_STATUS_SUCCESS;
}

char* row_of(const hsa_pitched_ptr_t& block, const hsa_dim3_t& origin, size_t y, size_t z) {
  return static_cast<char*>(block.base) + origin.x + (origin.y + y) * block.pitch +
         (origin.z + z) * block.slice;
}

}  // namespace

uint64_t free_bytes(hsa_agent_t gpu) {
  const std::lock_guard guard(memory().lock);
  return kPoolBytes - memory().bytes_by_owner[gpu.handle];
}

extern "C" {

hsa_status_t hsa_amd_agent_iterate_memory_pools(hsa_agent_t agent,
                                                hsa_status_t (*visit)(hsa_amd_memory_pool_t, void*),
                                                void* data) {
  for (const Pool::Kind kind : {Pool::kCoarseGrained, Pool::kFineGrained, Pool::kGroup}) {
    if (kind == Pool::kGroup && !is_gpu(agent)) continue;
    const hsa_status_t status = visit(Pool{agent, kind}.handle(), data);
    if (status != HSA_STATUS_SUCCESS) return status;
  }
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_pool_get_info(hsa_amd_memory_pool_t handle,
                                          hsa_amd_memory_pool_info_t attribute, void* result) {
  const Pool pool = Pool::of(handle);
  const bool group = pool.kind == Pool::kGroup;
  switch (attribute) {
    case HSA_AMD_MEMORY_POOL_INFO_SEGMENT:
      return answer(result, group ? HSA_AMD_SEGMENT_GROUP : HSA_AMD_SEGMENT_GLOBAL);
    case HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS:
      return answer<uint32_t>(result, pool.flags());
    case HSA_AMD_MEMORY_POOL_INFO_SIZE:
      return answer<size_t>(result, group ? kGroupBytes : kPoolBytes);
    case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE:
      return answer<size_t>(result, kPageBytes);
    default:
      return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}

hsa_status_t hsa_amd_agent_memory_pool_get_info(hsa_agent_t agent, hsa_amd_memory_pool_t pool,
                                                hsa_amd_agent_memory_pool_info_t attribute,
                                                void* result) {
  const bool own = Pool::of(pool).owner.handle == agent.handle;
  switch (attribute) {
    case HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS:
      return answer(result, own ? HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT
                                : HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT);
    case HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS:
      return answer<uint32_t>(result, own ? 0 : 1);
    case HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO:
      return answer(result,
                    hsa_amd_memory_pool_link_info_t{.atomic_support_32bit = true,
                                                    .atomic_support_64bit = true,
                                                    .link_type = HSA_AMD_LINK_INFO_TYPE_PCIE,
                                                    .numa_distance = 20});
    default:
      return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}

hsa_status_t hsa_amd_memory_pool_allocate(hsa_amd_memory_pool_t handle, size_t size, uint32_t,
                                          void** result) {
  const Pool pool = Pool::of(handle);
  const std::lock_guard guard(memory().lock);
  size_t& used = memory().bytes_by_owner[pool.owner.handle];
  if (size > kPoolBytes - used) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  void* base = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (base == MAP_FAILED) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  used += size;
  memory().allocations[static_cast<char*>(base)] = {pool, size};
  *result = base;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_pool_free(void* base) {
  if (base == nullptr) return HSA_STATUS_SUCCESS;
  const std::lock_guard guard(memory().lock);
  const auto node = memory().allocations.extract(static_cast<char*>(base));
  if (node.empty()) return HSA_STATUS_ERROR_INVALID_ALLOCATION;
  memory().bytes_by_owner[node.mapped().pool.owner.handle] -= node.mapped().size;
  munmap(base, node.mapped().size);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_lock_to_pool(void* host_address, size_t, hsa_agent_t*, int,
                                         hsa_amd_memory_pool_t, uint32_t, void** device_address) {
  *device_address = host_address;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_pointer_info(const void* pointer, hsa_amd_pointer_info_t* info,
                                  void* (*)(size_t), uint32_t*, hsa_agent_t**) {
  char* const address = static_cast<char*>(const_cast<void*>(pointer));
  info->type = HSA_EXT_POINTER_TYPE_UNKNOWN;
  const std::lock_guard guard(memory().lock);
  const auto found = memory().allocations.lower_bound(address);
  if (found == memory().allocations.end()) return HSA_STATUS_SUCCESS;
  const auto& [base, allocation] = *found;
  if (address >= base + allocation.size) return HSA_STATUS_SUCCESS;
  *info = {.size = sizeof *info,
           .type = HSA_EXT_POINTER_TYPE_HSA,
           .agentBaseAddress = base,
           .hostBaseAddress = base,
           .sizeInBytes = allocation.size,
           .agentOwner = allocation.pool.owner,
           .global_flags = allocation.pool.flags()};
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_memory_copy(void* target, const void* source, size_t size) {
  std::memmove(target, source, size);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_async_copy(void* target, hsa_agent_t target_agent, const void* source,
                                       hsa_agent_t source_agent, size_t size,
                                       uint32_t dependency_count, const hsa_signal_t* dependencies,
                                       hsa_signal_t completion) {
  std::memmove(target, source, size);
  return queue_copy(is_gpu(source_agent) ? source_agent : target_agent, size, dependency_count,
                    dependencies, completion);
}

hsa_status_t hsa_amd_memory_async_copy_rect(
    const hsa_pitched_ptr_t* target, const hsa_dim3_t* target_origin,
    const hsa_pitched_ptr_t* source, const hsa_dim3_t* source_origin, const hsa_dim3_t* range,
    hsa_agent_t agent, hsa_amd_copy_direction_t, uint32_t dependency_count,
    const hsa_signal_t* dependencies, hsa_signal_t completion) {
  for (size_t z = 0; z < range->z; ++z) {
    for (size_t y = 0; y < range->y; ++y) {
      std::memmove(row_of(*target, *target_origin, y, z), row_of(*source, *source_origin, y, z),
                   range->x);
    }
  }
  return queue_copy(agent, size_t{range->x} * range->y * range->z, dependency_count, dependencies,
                    completion);
}

// The next two are newer than ROCm 5.2. Whichever engine the runtime picks, a device has one.

hsa_status_t hsa_amd_memory_copy_engine_status(hsa_agent_t, hsa_agent_t, uint32_t* free_engines) {
  *free_engines = 0b11;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_async_copy_on_engine(void* target, hsa_agent_t target_agent,
                                                 const void* source, hsa_agent_t source_agent,
                                                 size_t size, uint32_t dependency_count,
                                                 const hsa_signal_t* dependencies,
                                                 hsa_signal_t completion, uint32_t, bool) {
  return hsa_amd_memory_async_copy(target, target_agent, source, source_agent, size,
                                   dependency_count, dependencies, completion);
}

}  // extern "C"
}  // namespace gtime::sim::hsa
