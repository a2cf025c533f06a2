#include "hip/stream_teardown.hpp"

#include <array>
#include <thread>
#include <utility>

#include "base/guards.hpp"
#include "hip/completion_handlers.hpp"
#include "loader/hook.hpp"
#include "loader/link_chain.hpp"
#include "loader/rebind.hpp"
#include "os/host.hpp"

namespace gtime::hip {
namespace {

// This long after its last replay, the runtime's thread has ended a destroyed graph.
constexpr int64_t kGraphEndNs = 200'000'000;
// A host function of the program's can hold the handlers up, and may wait for this thread.
constexpr auto kPatience = std::chrono::milliseconds(250);

void await_handlers() noexcept {
  const ErrnoCancelGuard guard;
  try {
    completion_handlers::await_due(std::chrono::steady_clock::now() + kPatience);
  } catch (const std::bad_alloc&) {
    // They usually win the race.
  }
}

struct RealFunctions {
  std::atomic<void*> add_handler, load;
};
constinit std::array<RealFunctions, Hook::kWrappers> real_functions{};

using completion_handlers::Hsa;

template <size_t Index>
int add_handler(completion_handlers::Signal signal, int condition, int64_t value,
                completion_handlers::Function* function, void* argument) {
  const RealFunctions& reals = real_functions[Index];
  const Hsa hsa{reinterpret_cast<decltype(Hsa::add_handler)>(reals.add_handler.load()),
                reinterpret_cast<decltype(Hsa::load)>(reals.load.load())};
  return completion_handlers::add(hsa, signal, condition, value, function, argument);
}

}  // namespace

void StreamTeardown::wrap_imports(const link_map& runtime, size_t index) {
  static constexpr auto kWrappers = []<size_t... Index>(std::index_sequence<Index...>) {
    return std::array{&add_handler<Index>...};
  }
  (std::make_index_sequence<real_functions.size()>());
  RealFunctions& reals = real_functions[index];
  reals.load = find_in_library(&runtime, "hsa_signal_load_relaxed");
  if (reals.load == nullptr) return;
  wrap_import(runtime, "hsa_amd_signal_async_handler", reinterpret_cast<void*>(kWrappers[index]),
              reals.add_handler);
}

bool StreamTeardown::wait_for(int device, const std::function<void()>& wait) {
  const auto has_no_graph_left = [&] {
    const std::lock_guard lock(mutex_);
    const int64_t now_ns = monotonic_now_ns();
    const auto seen_idle = idle_ns_.try_emplace(device, has_destroyed_graph_ ? now_ns : 0).first;
    return now_ns - seen_idle->second >= kGraphEndNs;
  };
  ++waits_;
  const bool is_safe = destroys_ == 0 && has_no_graph_left();
  if (is_safe) wait();
  --waits_;
  return is_safe;
}

void StreamTeardown::destroy(const std::function<void()>& destroy) {
  ++destroys_;
  const Deadline deadline = std::chrono::steady_clock::now() + kPatience;
  while (waits_ > 0 && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
  await_handlers();
  destroy();
  --destroys_;
}

void StreamTeardown::note_graph(std::optional<int> flushed) {
  const std::lock_guard lock(mutex_);
  has_destroyed_graph_ = true;
  std::erase_if(idle_ns_, [&](const auto& entry) { return entry.first != flushed; });
}

void StreamTeardown::guard_thread_exit() {
  // A key's destructor would come after the runtime's own, which was registered in the same way.
  static thread_local const struct Exit {
    ~Exit() { await_handlers(); }
  } exit;
}

}  // namespace gtime::hip
