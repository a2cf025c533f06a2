#pragma once

#include <hsa/hsa.h>

#include <atomic>
#include <cstdint>
#include <deque>
#include <vector>

#include "../cuda/spin_lock.h"
#include "host.h"

// The devices' work in time. No thread plays a device: whoever looks at a signal or queues a
// command first replays what must have happened since the last look.
namespace gtime::sim::hsa {

struct Queue;

struct Signal {
  std::atomic<hsa_signal_value_t> value{0};
  // Those of the last command that completed it.
  std::atomic<int64_t> start_ns{0};
  std::atomic<int64_t> end_ns{0};
  // The runtime may destroy a signal that a command or a handler still names.
  std::atomic<int> owners{1};
  Queue* doorbell_of = nullptr;

  void retain() { owners.fetch_add(1, std::memory_order_relaxed); }
  void release() {
    if (owners.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
  }
};

struct Condition {
  Signal* signal = nullptr;
  hsa_signal_condition_t relation = HSA_SIGNAL_CONDITION_EQ;
  hsa_signal_value_t operand = 0;
  hsa_signal_value_t mask = -1;

  bool holds_for(hsa_signal_value_t value) const;
  bool holds() const { return holds_for(signal->value.load(std::memory_order_acquire)); }
};

// What the packet log says of a packet, besides its times.
struct PacketInfo {
  int device = 0;
  uint64_t queue = 0;
  uint16_t header = HSA_PACKET_TYPE_INVALID;  // stays so for a copy, which is no packet
  const char* kernel = nullptr;
  uint32_t grid[3] = {};
  uint16_t workgroup[3] = {};
};

struct Command {
  std::vector<Condition> awaited;
  int64_t duration_ns = 0;
  Signal* completion = nullptr;
  PacketInfo info;
};

// Runs commands one at a time, in order: a hardware queue or a copy engine.
struct Engine {
  std::deque<Command> commands;
  // Those of the first command. It has no end while it waits for a condition.
  int64_t start_ns = 0;
  int64_t end_ns = kNever;
  std::atomic<uint64_t> finished{0};
};

class PacketLog;

// Any thread may call any method.
class Timeline {
 public:
  Timeline();

  void submit(Engine& engine, Command command);
  // Drops the engine's unfinished commands.
  void abandon(Engine& engine);
  // Finishes every command whose end has passed.
  void catch_up();
  // The host's ways to change a signal, which may release commands.
  void store(Signal& signal, hsa_signal_value_t value);
  void add(Signal& signal, hsa_signal_value_t amount);

  // Until then, catching up changes nothing.
  int64_t next_change_ns() const { return next_change_ns_.load(std::memory_order_acquire); }

 private:
  int64_t replay_to_now();
  void finish_first_command(Engine& engine);
  void start_ready_commands(int64_t time_ns);
  void publish_next_change(int64_t time_ns);

  SpinLock lock_;
  std::vector<Engine*> busy_;
  std::atomic<int64_t> next_change_ns_{kNever};
  PacketLog* const log_;
};

Timeline& timeline();

}  // namespace gtime::sim::hsa
