#pragma once

#include <array>

#include "results/open_call.hpp"

namespace gtime::nccl {

enum class Operation : uint8_t {
  all_reduce,
  reduce_scatter,
  all_gather,
  all_to_all,
  gather,
  scatter,
  broadcast,
  reduce,
  send,
  receive,
};

// Adds up the operations that NCCL launches together: those of a group, or a single one.
class Group {
 public:
  // `ranks` is 0 if the communicator does not tell.
  void add(Operation operation, size_t count, int data_type, const void* communicator, int ranks);
  CallKey key() const;

 private:
  static constexpr size_t kMaxCommunicators = 16;

  const char* function() const;

  uint32_t operations_ = 0;  // a bit for each kind
  uint32_t sends_ = 0;
  uint32_t ranks_ = 0;  // 0 if they differ
  uint32_t communicator_count_ = 0;
  uint64_t bytes_ = 0;  // of all but the receives
  uint64_t received_bytes_ = 0;
  bool is_known_ = true;
  // The low bits of their addresses, since a shim that is loaded late has little room per thread.
  std::array<uint32_t, kMaxCommunicators> communicators_{};
};

}  // namespace gtime::nccl
