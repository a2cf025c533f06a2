// Works out when commands start and end. Nothing runs: a command is finished once the clock has
// passed the end that was computed for it.

#include <algorithm>

#include "internal.h"

namespace gtime::sim {
namespace {

int64_t ready_ns(const Command& command) {
  int64_t time_ns = ready_ns(*command.timeline);
  for (const Moment& awaited : command.awaited) time_ns = std::max(time_ns, *awaited);
  return time_ns;
}

int64_t unblocked_ns(const Command& command) {
  return command.queue != nullptr ? command.queue->blocked_until_ns : 0;
}

// A wait for another stream, which the legacy stream can imply, comes between two kernels too.
bool overlaps(const Command& command) {
  const Timeline& timeline = *command.timeline;
  return command.programmatic && timeline.overlap_from_ns != kNever &&
         ready_ns(command) == timeline.done_ns;
}

// Nothing that a kernel does before its wait has an effect, so that part is put as late as it fits.
int64_t overlapped_start_ns(const Command& command) {
  const Timeline& timeline = *command.timeline;
  const bool is_free = timeline.ends_in_stamp && command.work.role == KernelRole::kOrdinary;
  const int64_t wait_ends_ns = timeline.done_ns + (is_free ? 0 : kProgrammaticGapNs);
  return std::max(timeline.overlap_from_ns, wait_ends_ns - command.work.prologue_ns);
}

int64_t& copy_engine_done_ns(const Command& command) {
  Device& device = find_device(command.timeline->context->device);
  return command.work.writes_host ? device.copies_to_host_done_ns : device.copies_to_device_done_ns;
}

int64_t work_start_ns(const Command& command) {
  const int64_t earliest_ns = std::max(command.submit_ns + kKernelLatencyNs, unblocked_ns(command));
  if (overlaps(command)) return std::max(earliest_ns, overlapped_start_ns(command));
  const int64_t gap_ns =
      command.timeline->gap_ns + (command.leaves_copy_engine ? kGapAfterBusCopyNs : 0);
  return std::max({earliest_ns, ready_ns(command) + gap_ns,
                   command.work.crosses_bus ? copy_engine_done_ns(command) : 0});
}

void block_queue(const Command& command, int64_t until_ns) {
  if (command.queue != nullptr) {
    command.queue->blocked_until_ns = std::max(command.queue->blocked_until_ns, until_ns);
  }
}

void advance(Timeline& timeline, int64_t end_ns) {
  timeline.done_ns = end_ns;
  Context& context = *timeline.context;
  if (timeline.is_blocking) context.blocking_done_ns = std::max(context.blocking_done_ns, end_ns);
  context.done_ns = std::max(context.done_ns, end_ns);
  context.root().done_ns = std::max(context.root().done_ns, end_ns);
}

void end_without_overlap(const Command& command, int64_t end_ns, int64_t next_gap_ns) {
  *command.end = end_ns;
  command.timeline->gap_ns = next_gap_ns;
  command.timeline->overlap_from_ns = kNever;
  advance(*command.timeline, end_ns);
}

void end_kernel(const Command& command, int64_t start_ns, int64_t end_ns) {
  Timeline& timeline = *command.timeline;
  const KernelRole role = command.work.role;
  // A stamp lets the next kernel begin as soon as it has begun itself. A gate does not.
  if (role != KernelRole::kStamp || !overlaps(command)) {
    timeline.overlap_from_ns =
        role == KernelRole::kGate ? end_ns : start_ns + command.work.prologue_ns;
  }
  timeline.ends_in_stamp = role != KernelRole::kOrdinary;
  timeline.gap_ns = timeline.ends_in_stamp ? kGapAfterStampNs : kGapBetweenKernelsNs;
  *command.end = end_ns;
  advance(timeline, end_ns);
}

bool place_work(const Command& command) {
  int64_t start_ns = work_start_ns(command);
  if (WordWait* gate = command.word_wait.get()) {
    gate->deadline_ns = start_ns + kGateTimeoutNs;
    if (gate->opened_ns == kNever) return false;
    start_ns = std::clamp(gate->opened_ns, start_ns, gate->deadline_ns);
  }
  if (!overlaps(command)) block_queue(command, ready_ns(command));
  const int64_t end_ns = run(command.work, *command.timeline->context, start_ns);
  if (command.work.crosses_bus) copy_engine_done_ns(command) = end_ns;
  if (command.work.type == CU_GRAPH_NODE_TYPE_KERNEL) {
    end_kernel(command, start_ns, end_ns);
  } else {
    end_without_overlap(command, end_ns, kGapBetweenKernelsNs);
  }
  return true;
}

void place_graph(const Command& command) {
  const int64_t start_ns = work_start_ns(command);
  block_queue(command, ready_ns(command));
  end_without_overlap(command, command.play_graph(start_ns), kGapBetweenKernelsNs);
}

void place_timed_event(const Command& command) {
  const int64_t ready = ready_ns(command);
  const int64_t fire_ns = std::max(
      {command.submit_ns + kEventLatencyNs, ready + kGapBeforeEventNs, unblocked_ns(command)});
  block_queue(command, ready);
  end_without_overlap(command, fire_ns, kGapAfterEventNs);
}

// The device never sees it: it stands for the end of what came before.
void place_untimed_event(const Command& command) {
  const int64_t ready = ready_ns(command);
  if (ready > command.timeline->done_ns) {
    end_without_overlap(command, ready, command.timeline->gap_ns);
  }
  *command.end = std::max(command.submit_ns, ready);
}

bool place_value_wait(const Command& command) {
  if (command.word_wait->opened_ns == kNever) return false;
  const int64_t end_ns =
      std::max({ready_ns(command), unblocked_ns(command), command.word_wait->opened_ns});
  block_queue(command, end_ns);
  end_without_overlap(command, end_ns, command.timeline->gap_ns);
  return true;
}

}  // namespace

bool is_legacy(const Timeline& timeline) {
  return timeline.context->legacy_stream->timeline.get() == &timeline;
}

int64_t ready_ns(const Timeline& timeline) {
  const Context& context = *timeline.context;
  if (!timeline.is_blocking) return timeline.done_ns;
  if (is_legacy(timeline)) return context.blocking_done_ns;
  return std::max(timeline.done_ns, context.legacy_stream->timeline->done_ns);
}

int64_t run(const Work& work, Context& context, int64_t start_ns) {
  if (work.effect) work.effect({&context, start_ns, start_ns + work.duration_ns});
  if (work.traps) context.root().fault_ns = std::min(context.root().fault_ns, start_ns);
  return start_ns + work.duration_ns;
}

bool place(const Command& command) {
  switch (command.kind) {
    case Command::Kind::kWork:
      return place_work(command);
    case Command::Kind::kValueWait:
      return place_value_wait(command);
    case Command::Kind::kGraph:
      place_graph(command);
      break;
    case Command::Kind::kTimedEvent:
      place_timed_event(command);
      break;
    case Command::Kind::kUntimedEvent:
      place_untimed_event(command);
      break;
    case Command::Kind::kWait:
      end_without_overlap(command, ready_ns(command), command.timeline->gap_ns);
      break;
  }
  return true;
}

}  // namespace gtime::sim
