#include "cuda/stamp_support.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <system_error>
#include <thread>

#include "base/threads.hpp"
#include "loader/link_chain.hpp"
#include "startup/startup.hpp"
#include "vendor/late_start.hpp"

namespace gtime::cuda {
namespace {

// Nsight Systems, Nsight Compute and Compute Sanitizer number kernels, and select them by that.
bool is_under_tool() {
  constexpr std::array kVariables = {"NV_COMPUTE_PROFILER_PERFWORKS_DIR",
                                     "NV_NSIGHT_INJECTION_PORT_BASE",
                                     "NV_SANITIZER_INJECTION_PORT_BASE"};
  return has_other_injection() || std::ranges::any_of(kVariables, [](const char* name) {
           const char* value = std::getenv(name);
           return value != nullptr && *value != '\0';
         });
}

}  // namespace

std::string why_no_stamps(TimingMode mode, const ContextInfo& context,
                          const StampConditions& conditions) {
  if (mode == TimingMode::events) return "--timing events";
  // Loading them would wait for the kernels that are running.
  if (began_late) return "gtime began late";
  if (conditions.compute_capability < kHopper) return "they need compute capability 9.0";
  if (context.launches_block) return "launches block";
  if (conditions.is_green) return "a green context";
  if (mode == TimingMode::stamps) return {};
  if (conditions.compute_capability != kHopper) return "not tested on this GPU";
  if (conditions.uses_mps) return "not tested under MPS";
  if (context.device.name.find("MIG") != std::string::npos) return "not tested under MIG";
  if (is_under_tool()) return "another tool counts kernels";
  return startup().is_traced ? "a debugger is attached" : "";
}

bool can_open_compiler() {
  using namespace std::chrono_literals;
  if (may_hold_loader_lock()) return true;
  // The lock cannot be tried, so another thread waits for it.
  static constinit std::atomic<uint32_t> times_taken = 0;
  const auto take_lock = [](void*) -> void* {
    with_loader_lock([] {});
    ++times_taken;
    return nullptr;
  };
  const uint32_t before = times_taken;
  try {
    pthread_detach(start_thread(nullptr, take_lock, nullptr));
  } catch (const std::system_error&) {
    return true;
  }
  const auto deadline = std::chrono::steady_clock::now() + 500ms;
  while (times_taken == before && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(20us);
  return times_taken != before;
}

}  // namespace gtime::cuda
