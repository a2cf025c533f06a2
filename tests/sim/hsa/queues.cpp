// Hardware queues: rings of packets that the runtime writes and a doorbell turns into commands.

#include "queues.h"

#include <algorithm>
#include <mutex>

#include "api.h"
#include "costs.h"
#include "executables.h"
#include "timeline.h"

namespace gtime::sim::hsa {

union Packet {
  uint16_t header;
  hsa_kernel_dispatch_packet_t dispatch;
  hsa_barrier_and_packet_t barrier_and;
  hsa_amd_barrier_value_packet_t barrier_value;
};

struct Queue : hsa_queue_t {
  int device = 0;
  std::vector<Packet> ring;
  std::atomic<uint64_t> write_index{0};
  Signal doorbell;
  Engine engine;

  SpinLock intake_lock;  // streams share queues, so several threads may ring at once
  uint64_t announced = 0;
  uint64_t taken = 0;
};

namespace {

Queue& queue_of(const hsa_queue_t* queue) {
  return *static_cast<Queue*>(const_cast<hsa_queue_t*>(queue));
}

uint8_t type_of(uint16_t header) { return static_cast<uint8_t>(header >> HSA_PACKET_HEADER_TYPE); }

int64_t duration_of(const Symbol& kernel, const void* arguments) {
  if (!kernel.takes_duration) return 0;
  uint64_t first = 0;
  std::memcpy(&first, arguments, sizeof first);
  return first < kKernelLimitNs ? static_cast<int64_t>(first) : 0;
}

Command decode(const hsa_kernel_dispatch_packet_t& packet) {
  const Symbol& kernel = kernel_at(packet.kernel_object);
  return {.duration_ns = duration_of(kernel, packet.kernarg_address),
          .completion = object_of<Signal>(packet.completion_signal),
          .info = {.kernel = kernel.kernel_name,
                   .grid = {packet.grid_size_x, packet.grid_size_y, packet.grid_size_z},
                   .workgroup = {packet.workgroup_size_x, packet.workgroup_size_y,
                                 packet.workgroup_size_z}}};
}

Command decode(const hsa_barrier_and_packet_t& packet) {
  Command command{.duration_ns = kBarrierNs,
                  .completion = object_of<Signal>(packet.completion_signal)};
  for (const hsa_signal_t dependency : packet.dep_signal) {
    if (dependency.handle != 0) command.awaited.push_back({object_of<Signal>(dependency)});
  }
  return command;
}

Command decode(const hsa_amd_barrier_value_packet_t& packet) {
  Command command{.duration_ns = kBarrierNs,
                  .completion = object_of<Signal>(packet.completion_signal)};
  if (packet.signal.handle != 0) {
    command.awaited.push_back({object_of<Signal>(packet.signal),
                               static_cast<hsa_signal_condition_t>(packet.cond), packet.value,
                               packet.mask});
  }
  return command;
}

Command decode(const Packet& packet) {
  const uint8_t type = type_of(packet.header);
  if (type == HSA_PACKET_TYPE_KERNEL_DISPATCH) return decode(packet.dispatch);
  if (type == HSA_PACKET_TYPE_BARRIER_AND) return decode(packet.barrier_and);
  if (type == HSA_PACKET_TYPE_VENDOR_SPECIFIC &&
      packet.barrier_value.header.AmdFormat == HSA_AMD_PACKET_TYPE_BARRIER_VALUE) {
    return decode(packet.barrier_value);
  }
  char header[8];
  std::snprintf(header, sizeof header, "%#x", packet.header);
  die("no model for a packet with header", header);
}

uint64_t read_index(Queue& queue) {
  // The runtime reads this for every packet, but only needs it fresh when the ring is filling up.
  if (queue.write_index - queue.engine.finished > queue.size / 2) timeline().catch_up();
  return queue.engine.finished;
}

}  // namespace

void ring_doorbell(Queue& queue, uint64_t last_index) {
  const std::lock_guard guard(queue.intake_lock);
  queue.announced = std::max(queue.announced, last_index + 1);
  for (; queue.taken < queue.announced; ++queue.taken) {
    Packet& packet = queue.ring[queue.taken & (queue.size - 1)];
    const uint16_t header = __atomic_load_n(&packet.header, __ATOMIC_ACQUIRE);
    // Another thread is still writing this one, and will ring when it is done.
    if (type_of(header) == HSA_PACKET_TYPE_INVALID) return;
    Command command = decode(packet);
    command.info.device = queue.device;
    command.info.queue = queue.id;
    command.info.header = header;
    packet.header = HSA_PACKET_TYPE_INVALID;
    timeline().submit(queue.engine, std::move(command));
  }
}

extern "C" {

hsa_status_t hsa_queue_create(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                              void (*)(hsa_status_t, hsa_queue_t*, void*), void*, uint32_t,
                              uint32_t, hsa_queue_t** result) {
  static std::atomic<uint64_t> next_id{0};
  if (!is_gpu(agent)) return HSA_STATUS_ERROR_INVALID_AGENT;
  if (size == 0 || (size & (size - 1)) != 0) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  auto* queue = new Queue{};
  queue->device = device_of(agent);
  queue->ring.assign(size, {.header = HSA_PACKET_TYPE_INVALID});
  queue->doorbell.doorbell_of = queue;
  queue->type = type;
  queue->features = HSA_QUEUE_FEATURE_KERNEL_DISPATCH;
  queue->base_address = queue->ring.data();
  queue->doorbell_signal = {handle_of(&queue->doorbell)};
  queue->size = size;
  queue->id = next_id++;
  *result = queue;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_queue_destroy(hsa_queue_t* queue) {
  timeline().abandon(queue_of(queue).engine);
  delete &queue_of(queue);
  return HSA_STATUS_SUCCESS;
}

uint64_t hsa_queue_add_write_index_screlease(const hsa_queue_t* queue, uint64_t count) {
  return queue_of(queue).write_index.fetch_add(count);
}

uint64_t hsa_queue_load_write_index_relaxed(const hsa_queue_t* queue) {
  return queue_of(queue).write_index;
}

uint64_t hsa_queue_load_read_index_relaxed(const hsa_queue_t* queue) {
  return read_index(queue_of(queue));
}

uint64_t hsa_queue_load_read_index_scacquire(const hsa_queue_t* queue) {
  return read_index(queue_of(queue));
}

}  // extern "C"
}  // namespace gtime::sim::hsa
