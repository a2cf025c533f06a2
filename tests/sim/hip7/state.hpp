#pragma once

// The runtime keeps nothing on the heap, so that LeakSanitizer lets it be unloaded.

#include "cuda/spin_lock.h"
#include "hip7/exports.hpp"

namespace gtime::hip::fake {

inline constexpr int kDevices = 2;

enum class Call {
#define CALL(name, version, like) name,
#include "hip7/calls.inc"
#undef CALL
};

// A handle is the address of its item, and the lowest free one is the first reused.
template <class Item, size_t Capacity>
class Pool {
 public:
  Item* create() {
    Item* item = begin();
    while (item != end() && item->live) ++item;
    if (item == items_.end()) return nullptr;
    if (item == end()) ++used_;
    *item = {.live = true};
    return item;
  }

  Item* find(const void* handle) {
    const size_t index =
        (reinterpret_cast<uintptr_t>(handle) - reinterpret_cast<uintptr_t>(begin())) / sizeof(Item);
    return index < used_ && items_[index].live ? &items_[index] : nullptr;
  }

  // Dead items too.
  Item* begin() { return items_.data(); }
  Item* end() { return items_.data() + used_; }

 private:
  std::array<Item, Capacity> items_{};
  size_t used_ = 0;
};

struct Stream;

struct Thread {
  bool has_started = false;
  int device = 0;
  Error last_error = kSuccess;
  Error last_result = kSuccess;
  int capture_mode = kCaptureModeGlobal;
  std::array<Stream*, kDevices> own_streams{};
};

extern constinit thread_local Thread this_thread;
extern constinit sim::SpinLock state_lock;

int64_t now_ns();
void wait_until(int64_t time_ns);
int64_t record_call_ns();

// Counts the call. False if it is to fail.
bool admit(Call call);
Error leave_with(Error result);

template <class Body>
auto locked(const Body& body) {
  state_lock.lock();
  const auto result = body();
  state_lock.unlock();
  return result;
}

// An ordinary call: it starts the thread, can be made to fail, and sets the last error.
template <class Body>
Error answer(Call call, const Body& body) {
  this_thread.has_started = true;
  return leave_with(admit(call) ? locked(body) : kUnknown);
}

struct Graph;

// These need the lock.
bool is_kernel(const void* stub_or_function);
int64_t duration_of(const KernelNodeParams& kernel);
Error submit_kernel(void* stream, const KernelNodeParams& kernel);
// Even on a stream that is being captured.
Error run_kernels(void* stream, int count, int64_t duration_ns);
// In a capture it leaves no node.
Error submit_transfer(void* stream, int64_t duration_ns, int64_t& end_ns);
Graph* create_graph();
void* last_node(const Graph& graph);
Error add_kernel_node(Graph& graph, const KernelNodeParams& kernel);

}  // namespace gtime::hip::fake
