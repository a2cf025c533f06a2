#pragma once

#include "state.h"

// What the parts of the driver ask of each other. All of it needs the lock held.
namespace gtime::sim {

// devices.cpp
Device& find_device(CUdevice ordinal);

// contexts.cpp
void require_healthy(Context& context);
Context& current_context();
Context& create_context(CUdevice device, Context* parent);
void destroy_context(Context& context);
Context& retain_primary(CUdevice device);
void release_primary(CUdevice device);

// streams.cpp
Stream& create_stream(Context& context, unsigned flags, int priority);
// Looks a stream up without using it, so no capture is harmed.
Stream& find_stream(CUstream handle);
// Looks a stream up to put a command on it. Drops the lock while its queue is full.
Stream& stream_with_room(Lock& lock, CUstream handle);

// schedule.cpp
// When the stream's next command may start, by the ordering rules of the legacy stream.
int64_t ready_ns(const Stream& stream);
int64_t work_start_ns(const Stream& stream, int64_t stamp_ns);
// Applies the work's effects and returns when it ends.
int64_t run(const Work& work, Context& context, int64_t start_ns);
void enqueue(Stream& stream, int64_t end_ns, bool is_event);
// Runs the work or, in a capture, adds it to the graph. Returns when it ends; 0 if captured.
int64_t submit(Stream& stream, const Work& work);
// Drops the lock for good and waits. Fails if the context faults first.
void finish(Lock& lock, Context& context, int64_t end_ns);

// capture.cpp
// Each of these fails, and invalidates the captures concerned, if the call is not allowed now.
void check_unsafe_call();
void check_stream_use(Stream& stream);
void check_not_capturing(Stream& stream);
void check_not_capturing(Context& context);
void check_not_captured(const Event& event);
void capture_work(Stream& stream, const Work& work);
void capture_wait(Stream& stream, const Event& event);
void leave_capture(Stream& stream);

// modules.cpp
// The function that a CUfunction or a CUkernel stands for in a context.
Function& function_in(Context& context, CUfunction handle);
// Drops the lock and burns the time of a lazy load, unless the function is loaded already.
bool load_lazily(Lock& lock, Function& function);
void destroy_code_of(const Context& context);

// launches.cpp
struct Launch {
  CUfunction function = nullptr;
  Dimensions grid;
  Dimensions block;
  unsigned shared_bytes = 0;
  CUstream stream = nullptr;
  void** parameters = nullptr;
  void** extra = nullptr;
  bool cooperative = false;
};
Work kernel_work(const Launch& launch, const Function& function);

// graphs.cpp
Node& add_node(Graph& graph, const Work& work, std::vector<size_t> dependencies);
void destroy_graph(Graph& graph);

// memory.cpp
bool is_allocated(CUdeviceptr address);
void free_memory_of(const Context& context);

}  // namespace gtime::sim
