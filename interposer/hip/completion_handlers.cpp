#include "hip/completion_handlers.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace gtime::hip::completion_handlers {
namespace {

struct Handler {
  Function* function;
  void* argument;
  decltype(Hsa::load) load;
  Signal signal;
  int64_t below;
  bool is_running = false;  // its signal may then be gone
};

struct Pending {
  // Never destroyed: the runtime outlives the shim's destructors.
  static Pending& all() {
    static auto* pending = new Pending;
    return *pending;
  }

  const pid_t process = getpid();
  std::mutex mutex;
  std::map<uintptr_t, Handler> handlers;
  uintptr_t last_id = 0;
};

constinit thread_local bool is_in_handler = false;

bool run(int64_t value, void* id) {
  Pending& pending = Pending::all();
  std::unique_lock lock(pending.mutex);
  const auto entry = pending.handlers.find(reinterpret_cast<uintptr_t>(id));
  Handler& handler = entry->second;
  is_in_handler = handler.is_running = true;
  lock.unlock();
  const bool stays = handler.function(value, handler.argument);
  lock.lock();
  is_in_handler = handler.is_running = false;
  if (!stays) pending.handlers.erase(entry);
  return stays;
}

// 0 if there is no memory for it.
uintptr_t keep(const Handler& handler) noexcept try {
  Pending& pending = Pending::all();
  const std::lock_guard lock(pending.mutex);
  return pending.handlers.emplace(++pending.last_id, handler).first->first;
} catch (const std::bad_alloc&) {
  return 0;
}

}  // namespace

int add(Hsa hsa, Signal signal, int condition, int64_t value, Function* function, void* argument) {
  const uintptr_t id =
      condition == kLessThan ? keep({function, argument, hsa.load, signal, value}) : 0;
  if (id == 0) return hsa.add_handler(signal, condition, value, function, argument);
  const int status = hsa.add_handler(signal, condition, value, run, reinterpret_cast<void*>(id));
  if (status != 0) {
    const std::lock_guard lock(Pending::all().mutex);
    Pending::all().handlers.erase(id);
  }
  return status;
}

bool await_due(Deadline deadline) {
  Pending& pending = Pending::all();
  // They share one thread, which a forked child does not have.
  if (is_in_handler || pending.process != getpid()) return false;
  std::unique_lock lock(pending.mutex);
  std::vector<uintptr_t> due;
  for (const auto& [id, handler] : pending.handlers) {
    if (handler.is_running || handler.load(handler.signal) < handler.below) due.push_back(id);
  }
  const auto is_pending = [&](uintptr_t id) { return pending.handlers.contains(id); };
  while (std::ranges::any_of(due, is_pending)) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    lock.unlock();
    std::this_thread::sleep_for(std::chrono::microseconds(20));
    lock.lock();
  }
  return true;
}

}  // namespace gtime::hip::completion_handlers
