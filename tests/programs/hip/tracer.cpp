// A tracer like roctracer, in the program. It prints what it was given.

#include <dlfcn.h>

#include <atomic>
#include <cstdio>
#include <mutex>
#include <set>

#include "hip_abi/tracer.hpp"
#include "support.hpp"

namespace gtime::programs {
namespace {

// Soon past what 32 bits hold.
std::atomic<uint64_t> last_id = UINT32_MAX - 5;
size_t callbacks_offset = 0;
thread_local std::vector<uint64_t> open_ids;

std::mutex mutex;
std::set<uint64_t> launch_ids;
int dispatches = 0;
int wrong_ids = 0;

void check_id(uint32_t /*call*/, void* data) {
  const std::lock_guard lock(mutex);
  wrong_ids += *static_cast<uint64_t*>(data) != open_ids.back() ? 1 : 0;
}

int trace(uint32_t domain, uint32_t operation, void* data) {
  if (domain == hip::kApiDomain) {
    open_ids.push_back(*static_cast<uint64_t*>(data) = ++last_id);
    const auto on_exit = [](uint32_t call, void* same) {
      check_id(call, same);
      open_ids.pop_back();
    };
    *reinterpret_cast<hip::ApiCallbacks*>(static_cast<char*>(data) + callbacks_offset) = {check_id,
                                                                                          on_exit};
    return hip::kEnabled;
  }
  if (operation != hip::kDispatch) return hip::kDisabled;
  const std::lock_guard lock(mutex);
  if (data == nullptr) {
    if (!open_ids.empty()) launch_ids.insert(open_ids.back());
    return hip::kEnabled;
  }
  if (reinterpret_cast<uintptr_t>(data) < hip::kFirstRecordAddress) return hip::kEnabled;
  const uint64_t id = static_cast<hip::CommandRecord*>(data)->correlation_id;
  ++(launch_ids.contains(id) ? dispatches : wrong_ids);
  return hip::kEnabled;
}

int ignore(uint32_t domain, uint32_t operation, void* /*data*/) {
  return domain == hip::kCommandDomain && operation == hip::kDispatch ? hip::kEnabled
                                                                      : hip::kDisabled;
}

void set_tracer(hip::TracerCallback callback) {
  const auto set = reinterpret_cast<decltype(&hip::api::hipRegisterTracerCallback)>(
      dlsym(RTLD_DEFAULT, "hipRegisterTracerCallback"));
  if (set == nullptr) fail("this runtime takes no tracer");
  set(callback);
}

// For comparisons with a program that has no gtime.
const bool kHasBareTracer = std::getenv("BARE_TRACER") != nullptr && (set_tracer(ignore), true);

// first|later. It traces a batch of `work` and a graph of `other`, and leaves before the last
// batch.
SCENARIO(with_a_tracer) {
  int version = 0;
  CHECK(hipRuntimeGetVersion(&version));
  callbacks_offset = hip::api_callbacks_offset_for(version);
  const auto finish = [] {
    CHECK(hipDeviceSynchronize());
    sleep_ms(200);
  };
  // These are still running when the tracer comes.
  if (arguments.at(0) == "later") launch("brief", 5 * kMillisecond, nullptr, kBatchLaunches);
  set_tracer(trace);
  launch_batch("work");
  hipGraphExec_t graph = graph_of("other");
  CHECK(hipGraphLaunch(graph, nullptr));
  finish();
  set_tracer(nullptr);
  launch_batch("work");
  finish();
  const std::lock_guard lock(mutex);
  std::printf("%d kernels, %d wrong ids\n", dispatches, wrong_ids);
}

}  // namespace
}  // namespace gtime::programs
