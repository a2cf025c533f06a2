// Works out when each node of a launched graph runs.

#include <algorithm>

#include "controls.h"
#include "graph_api.h"
#include "internal.h"

namespace gtime::sim {
namespace {

bool is_event_record(const Step& step) { return step.work.type == CU_GRAPH_NODE_TYPE_EVENT_RECORD; }

// Branches overlap freely unless there is one queue, so a graph lasts as long as its longest path.
struct Replay {
  int64_t play(Plan& plan, int64_t start_ns) {
    int64_t end_ns = start_ns;
    for (const size_t index : plan.run_order) {
      Step& step = plan.steps[index];
      step.end_ns = play(plan, step, one_queue ? end_ns : start_ns);
      if (is_event_record(step)) event_times_ns.push_back(step.end_ns);
      end_ns = std::max(end_ns, step.end_ns);
    }
    return end_ns;
  }

  int64_t play(const Plan& plan, Step& step, int64_t start_ns) {
    bool follows_event = false;
    for (const size_t index : step.dependencies) {
      const Step& dependency = plan.steps[index];
      start_ns = std::max(start_ns, dependency.end_ns);
      follows_event = follows_event || is_event_record(dependency);
    }
    if (follows_event && !is_event_record(step)) start_ns += kEventNodeGapNs;
    if (step.work.chosen_body < step.bodies.size()) {
      return play(step.bodies[step.work.chosen_body], start_ns);
    }
    return step.enabled ? run(step.work, context, start_ns) : start_ns;
  }

  Context& context;
  bool one_queue = false;
  std::vector<int64_t> event_times_ns;
};

// Each event node takes a slot in the stream's queue. Returns when the last of them has one.
int64_t take_slots(Stream& stream, std::vector<int64_t> event_times_ns) {
  std::ranges::sort(event_times_ns);
  int64_t room_ns = 0;
  for (const int64_t time_ns : event_times_ns) {
    enqueue(stream, time_ns, true);
    room_ns = stream.command_end_ns[stream.oldest_command];
  }
  return room_ns;
}

}  // namespace

void upload_in(Stream& stream, GraphExec& exec) {
  exec.done_ns = std::max({now_ns(), ready_ns(stream), exec.done_ns});
  enqueue(stream, exec.done_ns, stream.ends_in_event);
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
  limit_pending_effects();
  // Launches of one executable graph never overlap, whatever their streams.
  const int64_t start_ns = std::max(work_start_ns(stream, now_ns()), exec.done_ns);
  Replay replay{*stream.context, controls().one_hardware_queue && exec.event_nodes > 0};
  exec.done_ns = replay.play(exec.plan, start_ns);
  const int64_t room_ns = take_slots(stream, std::move(replay.event_times_ns));
  enqueue(stream, exec.done_ns, false);
  // The event nodes are submitted while the graph runs, and here never hold it up.
  const int64_t returns_ns = called_ns + kLaunchCallNs + exec.event_nodes * kEventNodeCallNs;
  if (controls().launch_blocking) {
    finish(lock, *stream.context, exec.done_ns);
  } else if (room_ns > now_ns()) {
    finish(lock, *stream.context, room_ns);
  } else {
    lock.unlock();
  }
  spin_until(returns_ns);
}

}  // namespace gtime::sim
