#pragma once

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "clock.h"
#include "costs.h"
#include "graph_state.h"

// What is put on a stream, and what decides when it runs. The rules of state.h hold here too.
namespace gtime::sim {

struct HardwareQueue;

// How far a stream's commands have been given their times. It outlives a destroyed stream whose
// commands are still held.
struct Timeline {
  Context* context = nullptr;
  bool is_blocking = false;  // it and the legacy stream wait for each other
  int64_t done_ns = 0;
  int64_t gap_ns = kGapBetweenKernelsNs;  // before ordinary work that comes next
  int64_t overlap_from_ns = kNever;       // when a programmatic launch that comes next may start
  bool ends_in_stamp = false;             // or in a gate
  size_t held_commands = 0;
  HardwareQueue* queue = nullptr;  // chosen anew each time that the stream becomes busy
};

struct HardwareQueue {
  int64_t blocked_until_ns = 0;
  size_t held_commands = 0;
  std::vector<std::shared_ptr<Timeline>> users;  // some may have become idle
};

// A wait for a word in memory: that of a gate, or of cuStreamWaitValue32.
struct WordWait {
  std::function<bool()> is_open;
  bool is_gate = false;
  int64_t seen_closed_ns = 0;
  int64_t opened_ns = kNever;
  int64_t deadline_ns = kNever;  // a gate has one once its start is known
};

struct Command {
  enum class Kind { kWork, kGraph, kTimedEvent, kUntimedEvent, kWait, kValueWait };

  Kind kind = Kind::kWork;
  int64_t submit_ns = 0;
  Work work;
  bool programmatic = false;
  std::vector<Moment> awaited;  // it starts after these
  std::vector<Moment> needed;   // a graph can be played only once these are known
  std::shared_ptr<WordWait> word_wait;
  std::function<int64_t(int64_t start_ns)> play_graph;  // returns when the graph ends
  std::vector<Moment> event_nodes;

  // Set when it is submitted.
  Moment end;
  std::shared_ptr<Timeline> timeline;
  HardwareQueue* queue = nullptr;  // null if it passes through no compute queue
  bool leaves_copy_engine = false;
};

}  // namespace gtime::sim
