#include "hip/branch_streams.hpp"

#include <array>
#include <atomic>
#include <thread>
#include <utility>

#include "loader/hook.hpp"
#include "loader/rebind.hpp"
#include "os/host.hpp"

namespace gtime::hip {
namespace {

using namespace std::chrono_literals;

// This long after its last replay, the runtime's thread has ended a destroyed graph.
constexpr int64_t kGraphEndNs = 200'000'000;
// Only a launch that came just ahead of gtime's wait can make it last.
constexpr auto kPatience = 1s;

using Handler = bool(int64_t value, void* argument);
struct CountedHandler {
  Handler* function;
  void* argument;
};

constinit std::atomic<int> unfinished_handlers = 0;
// Within gtime's wait, and within its handlers, which may register themselves again.
constinit thread_local bool counts_handlers = false;

bool run_counted(int64_t value, void* argument) {
  const auto* handler = static_cast<CountedHandler*>(argument);
  counts_handlers = true;
  const bool stays = handler->function(value, handler->argument);
  counts_handlers = false;
  if (stays) return true;
  delete handler;
  --unfinished_handlers;
  return false;
}

constinit std::array<std::atomic<void*>, Hook::kWrappers> real_functions{};

// hsa_amd_signal_async_handler.
template <size_t Index>
int add_handler(uint64_t signal, int condition, int64_t value, Handler* function, void* argument) {
  auto* real = reinterpret_cast<decltype(&add_handler<Index>)>(real_functions[Index].load());
  auto* counted = counts_handlers ? new (std::nothrow) CountedHandler{function, argument} : nullptr;
  if (counted == nullptr) return real(signal, condition, value, function, argument);
  ++unfinished_handlers;
  const int status = real(signal, condition, value, run_counted, counted);
  if (status != 0) {
    delete counted;
    --unfinished_handlers;
  }
  return status;
}

}  // namespace

void BranchStreams::wrap_import_of(const link_map& runtime, size_t index) {
  static constexpr auto kWrappers = []<size_t... Index>(std::index_sequence<Index...>) {
    return std::array{&add_handler<Index>...};
  }
  (std::make_index_sequence<real_functions.size()>());
  wrap_import(runtime, "hsa_amd_signal_async_handler", reinterpret_cast<void*>(kWrappers[index]),
              real_functions[index]);
}

bool BranchStreams::wait_for(int device, const std::function<void()>& wait) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return false;
  const int64_t now_ns = monotonic_now_ns();
  if (was_any_destroyed_ &&
      now_ns - idle_ns_.try_emplace(device, now_ns).first->second < kGraphEndNs)
    return false;
  counts_handlers = true;
  wait();
  counts_handlers = false;
  return true;
}

void BranchStreams::destroy_graph(const std::function<std::optional<int>()>& flush,
                                  const std::function<void()>& destroy) {
  // On the system clock, because ThreadSanitizer does not know the call for the steady one.
  const auto deadline = std::chrono::system_clock::now() + kPatience;
  const std::unique_lock lock(mutex_, deadline);
  if (lock) {
    const std::optional<int> flushed = flush();
    was_any_destroyed_ = true;
    idle_ns_.clear();
    // No replay is left to keep the graph there.
    if (flushed) idle_ns_[*flushed] = 0;
  }
  while (unfinished_handlers > 0 && std::chrono::system_clock::now() < deadline)
    std::this_thread::sleep_for(50us);
  destroy();
}

}  // namespace gtime::hip
