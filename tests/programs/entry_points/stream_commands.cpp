// The stream commands and waits that the shim hooks but does not time, by each form that the
// simulated driver has.

#include <cstdio>
#include <cstring>

#include "routes.hpp"
#include "support/gpu.hpp"
#include "support/held_word.hpp"
#include "support/scenario.hpp"

// cuda.h declares these only in a build for per-thread streams.
extern "C" {
decltype(cuStreamSynchronize) cuStreamSynchronize_ptsz;
decltype(cuStreamWaitEvent) cuStreamWaitEvent_ptsz;
decltype(cuStreamWaitValue32_v2) cuStreamWaitValue32_v2_ptsz;
decltype(cuEventRecord) cuEventRecord_ptsz;
decltype(cuEventRecordWithFlags) cuEventRecordWithFlags_ptsz;
decltype(cuLaunchHostFunc) cuLaunchHostFunc_ptsz;
}

namespace gtime::programs {
namespace {

constexpr unsigned kBadFlags = 0x7000;

CUstream null_stream_of(const char* symbol) {
  return std::strstr(symbol, "_ptsz") != nullptr ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

void show(const char* symbol, CUresult result) { std::printf("%s %s\n", symbol, name_of(result)); }

CUevent create_event() {
  CUevent event = nullptr;
  CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
  return event;
}

template <class Create, class Destroy, class... Priority>
void create_and_destroy(const char* symbol, const Create& create, const Destroy& destroy,
                        Priority... priority) {
  CUstream stream = nullptr;
  unsigned flags = 0;
  int given_priority = 0;
  show(symbol, create(&stream, kBadFlags, priority...));
  show(symbol, create(&stream, CU_STREAM_NON_BLOCKING, priority...));
  CHECK(cuStreamGetFlags(stream, &flags));
  CHECK(cuStreamGetPriority(stream, &given_priority));
  std::printf("flags %u, priority %d\n", flags, given_priority);
  show(destroy.symbol, destroy.call(stream));
  show(destroy.symbol, destroy.call(CU_STREAM_LEGACY));
}

// `argument` gives the call's arguments once the kernel is running.
template <class Synchronize, class... Argument>
void synchronize(const Synchronize& entry, const Argument&... argument) {
  CUstream stream = null_stream_of(entry.symbol);
  launch(load_kernel("awaited"), kMillisecond, stream);
  show(entry.symbol, entry.call(argument()...));
  CHECK(cuStreamQuery(stream));
}

// Each of these launches a kernel, named after the call, behind a wait that the host must end. The
// shim can know that only if it saw the call, and took the null stream to mean the right one.
class Waits {
 public:
  template <class Wait>
  void wait_for_value(const Wait& wait) {
    CUfunction function = load_kernel(wait.symbol);
    const CUdeviceptr word = held_.arm();
    show(wait.symbol, wait.call(nullptr, word, HeldWord::kReleased, kBadFlags));
    const CUresult result = wait.call(nullptr, word, HeldWord::kReleased, CU_STREAM_WAIT_VALUE_EQ);
    show(wait.symbol, result);
    // A card refuses the first form, unless its kernel module was loaded with an option for it.
    if (result == CUDA_ERROR_NOT_SUPPORTED)
      CHECK(cuStreamWaitValue32_v2(null_stream_of(wait.symbol), word, HeldWord::kReleased, 0));
    launch_and_release(function, null_stream_of(wait.symbol));
  }

  template <class Record, class... Flags>
  void record(const Record& entry, Flags... flags) {
    CUfunction function = load_kernel(entry.symbol);
    hold(null_stream_of(entry.symbol));
    if constexpr (sizeof...(flags) > 0) show(entry.symbol, entry.call(event_, nullptr, kBadFlags));
    show(entry.symbol, entry.call(event_, nullptr, flags...));
    CHECK(cuStreamWaitEvent(other_, event_, 0));
    launch_and_release(function, other_);
  }

  template <class Wait>
  void wait_for_event(const Wait& wait) {
    CUfunction function = load_kernel(wait.symbol);
    hold(other_);
    CHECK(cuEventRecord(event_, other_));
    show(wait.symbol, wait.call(nullptr, event_, kBadFlags));
    show(wait.symbol, wait.call(nullptr, event_, 0));
    launch_and_release(function, null_stream_of(wait.symbol));
  }

  template <class Call>
  void call_host(const Call& entry) {
    CUfunction function = load_kernel(entry.symbol);
    int calls = 0;
    launch(long_, kLongKernelNs, null_stream_of(entry.symbol));
    show(entry.symbol, entry.call(
                           nullptr, [](void* at) { ++*static_cast<int*>(at); }, &calls));
    launch(function, 0, null_stream_of(entry.symbol));
    finish_long_kernels();
    std::printf("called %d\n", calls);
  }

 private:
  void hold(CUstream stream) {
    CHECK(cuStreamWaitValue32_v2(stream, held_.arm(), HeldWord::kReleased, 0));
  }

  void launch_and_release(CUfunction function, CUstream stream) {
    launch(function, 0, stream);
    if (cuStreamQuery(stream) != CUDA_ERROR_NOT_READY) fail("the stream did not wait");
    if (!held_.release()) fail("the program was blocked");
    CHECK(cuCtxSynchronize());
  }

  HeldWord held_;
  CUstream other_ = create_stream();
  CUevent event_ = create_event();
  CUfunction long_ = load_kernel("lengthy");
};

// ROUTE.
SCENARIO(stream_commands) {
  const std::string& route = arguments.at(0);
  CUcontext context = use_primary_context();
  create_and_destroy("cuStreamCreate", ENTRY_POINT(cuStreamCreate, 2000).call,
                     ENTRY_POINT(cuStreamDestroy, 3020));
  create_and_destroy("cuStreamCreateWithPriority",
                     ENTRY_POINT(cuStreamCreateWithPriority, 5050).call,
                     ENTRY_POINT(cuStreamDestroy_v2, 4000), -1);
  const auto in_green = ENTRY_POINT(cuGreenCtxStreamCreate, 12050);
  CUgreenCtx green = create_green_context();
  const auto create = [&](CUstream* stream, unsigned flags, int priority) {
    return in_green.call(stream, green, flags, priority);
  };
  create_and_destroy(in_green.symbol, create, ENTRY_POINT(cuStreamDestroy_v2, 13000), -2);

  const auto null_stream = [] { return CUstream{}; };
  synchronize(ENTRY_POINT(cuCtxSynchronize, 12000));
  synchronize(ENTRY_POINT(cuCtxSynchronize_v2, 13000), [&] { return context; });
  synchronize(ENTRY_POINT(cuEventSynchronize, 2000), [] { return record_event(nullptr); });
  synchronize(ENTRY_POINT(cuStreamSynchronize, 2000), null_stream);
  synchronize(ENTRY_POINT(cuStreamSynchronize_ptsz, 7000), null_stream);

  Waits waits;
  waits.wait_for_value(ENTRY_POINT(cuStreamWaitValue32, 8000));
  waits.wait_for_value(ENTRY_POINT(cuStreamWaitValue32_ptsz, 8000));
  waits.wait_for_value(ENTRY_POINT(cuStreamWaitValue32_v2, 11070));
  waits.wait_for_value(ENTRY_POINT(cuStreamWaitValue32_v2_ptsz, 13000));
  waits.record(ENTRY_POINT(cuEventRecord, 2000));
  waits.record(ENTRY_POINT(cuEventRecord_ptsz, 7000));
  waits.record(ENTRY_POINT(cuEventRecordWithFlags, 11010), 0U);
  waits.record(ENTRY_POINT(cuEventRecordWithFlags_ptsz, 13000), 0U);
  waits.wait_for_event(ENTRY_POINT(cuStreamWaitEvent, 3020));
  waits.wait_for_event(ENTRY_POINT(cuStreamWaitEvent_ptsz, 7000));
  waits.call_host(ENTRY_POINT(cuLaunchHostFunc, 10000));
  waits.call_host(ENTRY_POINT(cuLaunchHostFunc_ptsz, 13000));
}

}  // namespace
}  // namespace gtime::programs
