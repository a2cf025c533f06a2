#include <algorithm>
#include <tuple>

#include "api.h"
#include "controls.h"
#include "entry_points.h"
#include "failure.h"

namespace gtime::sim {

void get_driver_version(int* version) { required(version) = controls().reported_version; }

CUresult get_proc_address(const char* name, void** function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* status) {
  if (name == nullptr || function == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *function = nullptr;
  if (version > std::max(driver_version(), controls().reported_version) ||
      flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  const bool per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
  const EntryPoint* best = nullptr;
  auto outcome = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  for (const EntryPoint& entry : entry_points()) {
    if (entry.base_name != name || (entry.per_thread && !per_thread)) continue;
    outcome = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
    if (entry.version > version) continue;
    if (best == nullptr ||
        std::tie(entry.per_thread, entry.version) > std::tie(best->per_thread, best->version)) {
      best = &entry;
    }
  }
  if (best != nullptr) {
    *function = best->function;
    outcome = CU_GET_PROC_ADDRESS_SUCCESS;
  }
  if (status != nullptr) *status = outcome;
  return CUDA_SUCCESS;
}

// The first ABI has no status argument, so it reports a missing function as an error.
CUresult get_proc_address_v1(const char* name, void** function, int version, cuuint64_t flags) {
  const CUresult result = get_proc_address(name, function, version, flags, nullptr);
  return result == CUDA_SUCCESS && *function == nullptr ? CUDA_ERROR_NOT_FOUND : result;
}

}  // namespace gtime::sim
