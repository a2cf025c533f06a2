// Works out when each node of a launched graph runs.

#include <algorithm>
#include <optional>

#include "controls.h"
#include "graph_api.h"
#include "internal.h"

namespace gtime::sim {
namespace {

bool is_event_record(const Step& step) { return step.work.type == CU_GRAPH_NODE_TYPE_EVENT_RECORD; }

bool is_stamp(const Step& step) { return step.work.role == KernelRole::kStampNode; }

int64_t detour_ns(const Step& step, bool follows_event, bool follows_stamp) {
  if (!step.work.crosses_bus) return 0;
  if (follows_event) return kEngineAfterEventNodeNs;
  return follows_stamp ? kEngineAfterStampNodeNs : 0;
}

// Branches overlap freely unless there is one queue, so a graph lasts as long as its longest path.
struct Replay {
  int64_t play(Plan& plan, int64_t start_ns) const {
    int64_t end_ns = start_ns;
    for (const size_t index : plan.run_order) {
      Step& step = plan.steps[index];
      step.end_ns = play(plan, step, one_queue ? end_ns : start_ns);
      end_ns = std::max(end_ns, step.end_ns);
    }
    return end_ns;
  }

  int64_t play(const Plan& plan, Step& step, int64_t start_ns) const {
    bool follows_event = false;
    bool follows_stamp = false;
    std::optional<int64_t> awaited_ns;  // by a programmatic dependent, after its prologue
    for (size_t edge = 0; edge < step.dependencies.size(); ++edge) {
      const Step& dependency = plan.steps[step.dependencies[edge]];
      const bool is_programmatic = step.is_programmatic[edge];
      start_ns = std::max(start_ns, is_programmatic ? dependency.begin_ns : dependency.end_ns);
      if (is_programmatic) awaited_ns = std::max(awaited_ns.value_or(0), dependency.end_ns);
      follows_event = follows_event || is_event_record(dependency);
      follows_stamp = follows_stamp || is_stamp(dependency);
    }
    if (follows_event) start_ns = std::max(start_ns, resumed_ns);
    if (follows_event && !is_event_record(step)) start_ns += kEventNodeGapNs;
    step.begin_ns = start_ns;
    if (awaited_ns) start_ns = std::max(start_ns, *awaited_ns - step.work.prologue_ns);
    if (follows_stamp && !awaited_ns) start_ns += kGapAfterStampNodeNs;
    if (is_stamp(step)) start_ns += awaited_ns ? kGapBeforeEarlyStampNodeNs : kGapBeforeStampNodeNs;
    start_ns += detour_ns(step, follows_event, follows_stamp);
    if (step.work.chosen_body < step.bodies.size()) {
      return play(step.bodies[step.work.chosen_body], start_ns);
    }
    if (!step.enabled) return start_ns;
    if (step.event_time == nullptr) return run(step.work, context, start_ns);
    if (is_event_record(step)) *step.event_time = start_ns;
    return std::max(start_ns, *step.event_time);
  }

  Context& context;
  bool one_queue = false;
  int64_t resumed_ns = 0;  // when a stalled launch call goes on
};

// Null if the event has been destroyed since the node was made.
Event* event_of(const Work& work) {
  Event* event = driver().events.find(work.event);
  return event != nullptr && event->id == work.event_id ? event : nullptr;
}

// Events count as recorded, or waited for, by the call, even if the launch is then held.
void bind_events(Plan& plan, Command& launch) {
  for (const size_t index : plan.run_order) {
    Step& step = plan.steps[index];
    step.event_time = nullptr;
    if (step.work.chosen_body < step.bodies.size()) {
      bind_events(step.bodies[step.work.chosen_body], launch);
    }
    Event* event = step.enabled && step.work.event != nullptr ? event_of(step.work) : nullptr;
    if (event == nullptr) continue;
    if (is_event_record(step)) {
      event->capture_id = 0;
      event->fired = launch.event_nodes.emplace_back(make_moment(kNever));
    } else if (event->fired != nullptr && *event->fired == kNever &&
               std::ranges::count(launch.event_nodes, event->fired) == 0) {
      launch.needed.push_back(event->fired);
    }
    step.event_time = event->fired;
  }
}

Command graph_command(GraphExec& exec, Context& context, int64_t resumed_ns) {
  Command launch{.kind = Command::Kind::kGraph, .needed = {exec.done}};
  bind_events(exec.plan, launch);
  // A launch that may be held needs its own copy, since an update reaches only later launches.
  const auto copy = driver().held.empty() ? nullptr : std::make_shared<Plan>(exec.plan);
  launch.play_graph = [copy, plan = copy != nullptr ? copy.get() : &exec.plan, before = exec.done,
                       replay =
                           Replay{context, controls().hardware_queues == 1 && exec.event_nodes > 0,
                                  resumed_ns}](int64_t start_ns) {
    // Launches of one executable graph never overlap, whatever their streams.
    return replay.play(*plan, std::max(start_ns, *before));
  };
  return launch;
}

// Under the driver's lock.
bool stalls_within(const GraphExec& exec) {
  static int64_t launches = 0;
  return exec.event_nodes > 0 && ++launches == controls().stalled_graph_launch;
}

}  // namespace

void upload_in(Stream& stream, GraphExec& exec) {
  exec.done =
      submit(stream, {.kind = Command::Kind::kWait, .awaited = {exec.done, make_moment(now_ns())}});
}

void exec_upload(CUgraphExec handle, CUstream stream_handle) {
  Lock lock = lock_driver();
  Stream& stream = stream_with_room(lock, stream_handle);
  GraphExec& exec = find_exec(handle);
  check_not_capturing(stream);
  upload_in(stream, exec);
}

void exec_launch(CUgraphExec handle, CUstream stream_handle) {
  const int64_t called_ns = now_ns();
  spin_until(called_ns + kLaunchCallNs);
  Lock lock = lock_driver();
  Stream& stream = stream_with_room(lock, stream_handle);
  GraphExec& exec = find_exec(handle);
  check_not_capturing(stream);
  // The event nodes are submitted while the graph runs, and here only a stall holds it up.
  const int64_t resumed_ns = called_ns + (stalls_within(exec) ? kStallNs : 0);
  exec.done = submit(stream, graph_command(exec, *stream.context, resumed_ns));
  // Each event node takes an entry in the stream's queue.
  const Moment awaited = controls().launch_blocking ? exec.done : room_for(stream, 0);
  const int64_t returns_ns = resumed_ns + kLaunchCallNs + exec.event_nodes * kEventNodeCallNs;
  if (awaited != nullptr && (controls().launch_blocking || *awaited > now_ns())) {
    finish(lock, *stream.context, awaited);
  } else {
    lock.unlock();
  }
  spin_until(returns_ns);
}

}  // namespace gtime::sim
