// The reference that gtime is compared with: a bare CUPTI activity tracer, which is also the
// cheapest that a profiler built on CUPTI can be. The driver loads it:
//
//   CUDA_INJECTION64_PATH=libcupti_tracer.so CUPTI_TRACER_FOLDER=DIR PROGRAM
//
// Each process writes DIR/PID.tsv: start_ns, duration_ns, correlation id, graph id, mangled name.
// With CUPTI_TRACER_COPIES set, it has the copies and memsets too, named "copy BYTES".

#include <cupti.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string>
#include <unordered_set>
#include <vector>

namespace {

// Later versions of the record only add fields after the ones used here.
using KernelActivity = CUpti_ActivityKernel9;
using CopyActivity = CUpti_ActivityMemcpy5;
using MemsetActivity = CUpti_ActivityMemset4;

constexpr size_t kBufferBytes = size_t{4} << 20;
constexpr int kReadyBuffers = 16;

struct Execution {
  uint64_t start_ns;
  uint64_t end_ns;
  uint32_t correlation;
  uint32_t graph;
  const char* name;
};

struct Trace {
  std::mutex mutex;
  std::unordered_set<std::string> names;
  std::vector<Execution> executions;
  std::vector<uint8_t*> spare_buffers;
};

Trace& trace() {
  static auto* instance = new Trace;
  return *instance;
}

// Its pages are touched here, not at CUPTI's first use of them.
uint8_t* zeroed_buffer() { return new uint8_t[kBufferBytes](); }

void lend_buffer(uint8_t** buffer, size_t* size, size_t* max_records) {
  const std::lock_guard lock(trace().mutex);
  std::vector<uint8_t*>& spare = trace().spare_buffers;
  if (spare.empty()) spare.push_back(zeroed_buffer());
  *buffer = spare.back();
  spare.pop_back();
  *size = kBufferBytes;
  *max_records = 0;
}

template <class Activity, class Name>
void keep(const Activity& work, const Name& name) {
  const char* kept = trace().names.emplace(name).first->c_str();
  trace().executions.push_back({work.start, work.end, work.correlationId, work.graphId, kept});
}

template <class Activity>
void keep_copy(const CUpti_Activity* activity) {
  const auto& copy = *reinterpret_cast<const Activity*>(activity);
  keep(copy, "copy " + std::to_string(copy.bytes));
}

bool enable_copies() {
  return std::getenv("CUPTI_TRACER_COPIES") == nullptr ||
         (cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY) == CUPTI_SUCCESS &&
          cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET) == CUPTI_SUCCESS);
}

void take_buffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/,
                 size_t filled) {
  const std::lock_guard lock(trace().mutex);
  CUpti_Activity* activity = nullptr;
  while (cuptiActivityGetNextRecord(buffer, filled, &activity) == CUPTI_SUCCESS) {
    if (activity->kind == CUPTI_ACTIVITY_KIND_MEMCPY) keep_copy<CopyActivity>(activity);
    if (activity->kind == CUPTI_ACTIVITY_KIND_MEMSET) keep_copy<MemsetActivity>(activity);
    if (activity->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
    const auto& kernel = *reinterpret_cast<const KernelActivity*>(activity);
    keep(kernel, kernel.name);
  }
  std::memset(buffer, 0, kBufferBytes);
  trace().spare_buffers.push_back(buffer);
}

}  // namespace

// Runs at exit. A process that ends in _exit must call it first.
extern "C" __attribute__((visibility("default"))) void cupti_tracer_write() {
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  const char* folder = std::getenv("CUPTI_TRACER_FOLDER");
  if (folder == nullptr) return;
  const std::string path = std::string(folder) + "/" + std::to_string(getpid()) + ".tsv";
  FILE* file = std::fopen(path.c_str(), "w");
  if (file == nullptr) return std::perror(path.c_str());
  const std::lock_guard lock(trace().mutex);
  for (const Execution& run : trace().executions) {
    std::fprintf(file, "%lu\t%lu\t%u\t%u\t%s\n", run.start_ns, run.end_ns - run.start_ns,
                 run.correlation, run.graph, run.name);
  }
  std::fclose(file);
}

extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  // CUPTI asks for a buffer and clears it inside a launch call, which would then take 2 ms.
  for (int i = 0; i < kReadyBuffers; ++i) trace().spare_buffers.push_back(zeroed_buffer());
  uint8_t zeroed = 1;
  size_t size = sizeof zeroed;
  if (cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &zeroed) !=
          CUPTI_SUCCESS ||
      cuptiActivityRegisterCallbacks(lend_buffer, take_buffer) != CUPTI_SUCCESS ||
      cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) != CUPTI_SUCCESS ||
      !enable_copies()) {
    std::fputs("cupti_tracer: CUPTI did not start\n", stderr);
    std::abort();
  }
  std::atexit(cupti_tracer_write);
  return 1;
}
