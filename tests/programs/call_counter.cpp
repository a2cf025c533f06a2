// Stands in for libc's allocator, locks and syscall(), to count how often a launch uses them.

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cstdarg>
#include <cstdio>

#include "support/gpu.hpp"
#include "support/scenario.hpp"

namespace gtime::programs {
namespace {

struct Counts {
  int allocations = 0;
  int locks = 0;
  int system_calls = 0;
};

// Set on the launching thread, while it is in a launch.
thread_local Counts* counting = nullptr;

bool is_in_driver(const void* address) {
  Dl_info caller{};
  Dl_info driver{};
  return dladdr(address, &caller) != 0 && dladdr(reinterpret_cast<void*>(cuInit), &driver) != 0 &&
         caller.dli_fbase == driver.dli_fbase;
}

void count(int Counts::*kind, const void* caller) {
  if (counting != nullptr && !is_in_driver(caller)) ++(counting->*kind);
}

void launch_counted(Counts& counts, CUfunction function, uint64_t duration_ns, CUstream stream) {
  counting = &counts;
  launch(function, duration_ns, stream);
  counting = nullptr;
}

// WARM_UP_LAUNCHES ROUNDS. The warm-up is all in flight at once, which grows the pool.
SCENARIO(steady_state) {
  use_primary_context();
  CUfunction functions[] = {load_kernel("one"), load_kernel("other")};
  CUstream streams[] = {nullptr, create_stream()};
  const auto launch_each = [&](Counts& counts, uint64_t duration_ns) {
    for (CUfunction function : functions) {
      for (CUstream stream : streams) launch_counted(counts, function, duration_ns, stream);
    }
  };
  const auto show = [](const Counts& counts) {
    std::printf("%d %d %d\n", counts.allocations, counts.locks, counts.system_calls);
  };

  Counts warm_up;
  launch_each(warm_up, kHour);
  for (int left = std::stoi(arguments.at(0)); left > 0; --left) {
    launch_counted(warm_up, functions[0], kMicrosecond, nullptr);
  }
  advance_simulated_clock(2 * kHour);
  show(warm_up);

  // The first half meets the loop's stacks.
  Counts steady;
  const int rounds = std::stoi(arguments.at(1));
  for (int round = 0; round < 2 * rounds; ++round) {
    if (round == rounds) steady = {};
    launch_each(steady, kMicrosecond);
    sleep_ms(1);
  }
  CHECK(cuCtxSynchronize());
  show(steady);
}

// Not a guarded static: a thread that waits for the guard does so by calling syscall().
template <class Function>
Function* next_function(const char* name) {
  static constinit std::atomic<void*> next = nullptr;
  if (next == nullptr) next = dlsym(RTLD_NEXT, name);
  return reinterpret_cast<Function*>(next.load());
}

}  // namespace
}  // namespace gtime::programs

using gtime::programs::count;
using gtime::programs::Counts;
using gtime::programs::next_function;

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
extern "C" {

// dlsym may allocate, so the allocator is reached by these names.
void* __libc_malloc(size_t bytes);
void* __libc_calloc(size_t items, size_t bytes);
void* __libc_realloc(void* block, size_t bytes);
void* __libc_memalign(size_t alignment, size_t bytes);

void* malloc(size_t bytes) noexcept {
  count(&Counts::allocations, __builtin_return_address(0));
  return __libc_malloc(bytes);
}

void* calloc(size_t items, size_t bytes) noexcept {
  count(&Counts::allocations, __builtin_return_address(0));
  return __libc_calloc(items, bytes);
}

void* realloc(void* block, size_t bytes) noexcept {
  count(&Counts::allocations, __builtin_return_address(0));
  return __libc_realloc(block, bytes);
}

void* aligned_alloc(size_t alignment, size_t bytes) noexcept {
  count(&Counts::allocations, __builtin_return_address(0));
  return __libc_memalign(alignment, bytes);
}

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  auto* const next = next_function<int(pthread_mutex_t*)>("pthread_mutex_lock");
  count(&Counts::locks, __builtin_return_address(0));
  return next(mutex);
}

// libc has no futex function, so this is how the shim and libstdc++ make that call.
long syscall(long number, ...) noexcept {
  auto* const next = next_function<long(long, ...)>("syscall");
  count(&Counts::system_calls, __builtin_return_address(0));
  long words[6];
  va_list list;
  va_start(list, number);
  for (long& word : words) word = va_arg(list, long);
  va_end(list);
  return next(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
