#include <list>
#include <map>
#include <vector>

#include "hip7/kernels.hpp"
#include "hip7/roctx.h"
#include "rig.hpp"

// clang-format off
#define LAUNCH_HERE(name, arguments) \
  CHECK(hipLaunchKernel(kernel_named(name), kOne, kOne, arguments, 0, streams[0])), std::printf("%s %d\n", name, __LINE__)
// clang-format on

namespace gtime::programs::rig {
namespace {

constexpr int kKindByAddress = 4;

std::array<void*, 2> streams;
void* graph = nullptr;

const void* kernel_named(const std::string& name) {
  static std::map<std::string, const void*> kernels;
  const auto [entry, is_new] = kernels.try_emplace(name);
  if (is_new) entry->second = new_stub(entry->first.c_str());
  return entry->second;
}

[[gnu::always_inline]] inline void launch_inlined(void** arguments) {
  LAUNCH_HERE("inlined", arguments);
}

}  // namespace

void open() {
  if (streams[0] == nullptr) streams = {create_stream(), create_stream()};
}

void launch(const std::string& name, uint64_t duration_ns, int stream) {
  programs::launch(kernel_named(name), streams.at(stream), 1, static_cast<int64_t>(duration_ns));
}

void launch_from_three_sites() {
  int64_t duration_ns = kKernelNs;
  void* argument = &duration_ns;
  LAUNCH_HERE("first", &argument);
  LAUNCH_HERE("second", &argument);
  launch_inlined(&argument);
}

void synchronize() {
  for (void* stream : streams) CHECK(hipStreamSynchronize(stream));
}

void begin_capture() { CHECK(hipStreamBeginCapture(streams[0], kCaptureModeRelaxed)); }

void end_capture() {
  void* captured = nullptr;
  CHECK(hipStreamEndCapture(streams[0], &captured));
  CHECK(hipGraphInstantiate(&graph, captured, nullptr, nullptr, 0));
}

void replay() { CHECK(hipGraphLaunch(graph, streams[0])); }

void* allocate(const std::string& kind, size_t bytes) {
  static std::list<std::vector<char>> pageable;
  if (kind == "pageable") return pageable.emplace_back(bytes).data();
  void* address = nullptr;
  CHECK(hipSetDevice(kind == "peer" ? 1 : 0));
  CHECK(kind == "pinned" ? hipHostMalloc(&address, bytes, 0) : hipMalloc(&address, bytes));
  CHECK(hipSetDevice(0));
  return address;
}

bool copy(void* to, const void* from, size_t bytes, bool waits) {
  return (waits ? hipMemcpy(to, from, bytes, kKindByAddress)
                : hipMemcpyAsync(to, from, bytes, kKindByAddress, streams[0])) == kSuccess;
}

void fill(void* to, size_t bytes) { CHECK(hipMemsetAsync(to, 0, bytes, streams[0])); }

int push(const char* label) { return roctxRangePushA(label); }
int pop() { return roctxRangePop(); }
uint64_t start(const char* label) { return roctxRangeStartA(label); }
void stop(uint64_t id) { roctxRangeStop(id); }
// Both say that they are not supported.
void switch_profiler(bool on) { on ? hipProfilerStart() : hipProfilerStop(); }

}  // namespace gtime::programs::rig
