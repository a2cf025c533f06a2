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

// submission.cpp
// Returns when the command ends.
Moment submit(Stream& stream, Command command);
// Null if the work was captured.
Moment submit_or_capture(Stream& stream, const Work& work);
// When the stream's queue will have room for this many entries, 0 or 1. Null if it has room.
Moment room_for(const Stream& stream, size_t more_entries);

// holds.cpp
void place_or_hold(Command command);
// Whether the stream's next command would come behind a held one.
bool is_held(const Timeline& timeline);
void release_held_commands();
// The same for a caller without the lock.
void look_at_words();
void drop_held_commands_of(const Context& context);
// When what has been submitted so far ends.
Moment end_of_work(const Stream& stream);
Moment end_of_work(Context& context);

// schedule.cpp
bool is_legacy(const Timeline& timeline);
// When the stream's next command may start, by the ordering rules of the legacy stream.
int64_t ready_ns(const Timeline& timeline);
// Gives a command its times. False if it waits for a word that has not been stored.
bool place(const Command& command);
// Applies the work's effects and returns when it ends.
int64_t run(const Work& work, Context& context, int64_t start_ns);

// host_waits.cpp
// Drops the lock for good and waits, so `end` must be the caller's own copy. False if the context
// faults first.
bool await(Lock& lock, Context& context, const Moment& end);
// The same, but fails.
void finish(Lock& lock, Context& context, const Moment& end);

// stamps.cpp
Work stamp_work(KernelRole role, CUdeviceptr slot);
Work stamp_node_work(uint64_t function_id, CUdeviceptr ring, uint32_t id, uint32_t length);
std::shared_ptr<WordWait> gate_wait(CUdeviceptr address);

// capture.cpp
// Each of these fails, and invalidates the captures concerned, if the call is not allowed now.
void check_unsafe_call();
void check_stream_use(Stream& stream);
void check_not_capturing(Stream& stream);
void check_not_capturing(Context& context);
void check_not_captured(const Event& event);
// If `programmatic`, the node may start before the kernels that it follows have ended.
Node& capture_work(Stream& stream, const Work& work, bool programmatic = false);
void capture_wait(Stream& stream, const Event& event);
void leave_capture(Stream& stream);

// events.cpp
Work event_work(CUevent handle, CUgraphNodeType type);

// modules.cpp
// The function that a CUfunction or a CUkernel stands for in a context.
Function& function_in(Context& context, CUfunction handle);
// False once its module, library or context is gone.
bool is_loaded(const KernelCall& call);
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
  KernelAttributes attributes;
  bool programmatic = false;
};
// With a copy of the arguments, for a graph to keep.
Work recorded_kernel_work(const Launch& launch, Function& function);
void set_attribute(KernelAttributes& attributes, CUlaunchAttributeID id,
                   const CUlaunchAttributeValue& value);

// graphs.cpp
Graph& find_graph(CUgraph handle);
Node& find_node(CUgraphNode handle);
Graph& create_graph();
bool can_clone(const Graph& graph);
Graph& clone_graph(const Graph& original);
Node& add_node(Graph& graph, const Work& work, const std::vector<Edge>& dependencies);
void adopt_body(Node& node, Graph& body);
void destroy_graph(Graph& graph);

// graph_edges.cpp
// Fails unless a node of this type, which has the other dependencies, may have this one too.
void check_new_edge(const Graph& graph, const Edge& edge, const std::vector<Edge>& others,
                    CUgraphNodeType dependent_type);
void connect(Node& from, Node& to, const CUgraphEdgeData& data);

// node_parameters.cpp
Work work_of(const CUgraphNodeParams& parameters);
bool has_settable_parameters(CUgraphNodeType type);

// graph_plans.cpp
GraphExec& find_exec(CUgraphExec handle);
Plan plan_of(const Graph& graph);

// graph_replays.cpp
void upload_in(Stream& stream, GraphExec& exec);

// memory.cpp
inline CUdeviceptr address_of(const void* data) { return reinterpret_cast<CUdeviceptr>(data); }
// Null unless the whole range lies in one allocation.
std::byte* find_range(CUdeviceptr address, size_t bytes);
bool is_allocated(CUdeviceptr address);
bool is_on_host(CUdeviceptr address);
void* map_memory(size_t bytes, bool on_host);
void free_memory_of(const Context& context);

// effects.cpp
void at(int64_t time_ns, const Execution& execution, std::function<void()> action);
// A call that tells the host that work has ended must call this first.
void apply_due_effects();
// Keeps the queue bounded in a program that never waits.
void limit_pending_effects();
void end_effects_of(const Context& context);
Effect mix_effect(CUdeviceptr target, CUdeviceptr source, uint64_t salt);
// An address in no allocation is taken for pageable host memory.
Work copy_work(CUdeviceptr to, CUdeviceptr from, size_t bytes);
// Reads its source at once.
Work staged_copy_work(CUdeviceptr to, const void* from, size_t bytes);
Work fill_work(CUdeviceptr to, unsigned value, size_t element_bytes, size_t count);
Work host_work(CUhostFn function, void* data);

}  // namespace gtime::sim
