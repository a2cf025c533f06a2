#include "nccl/group.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "nccl/api.hpp"

namespace gtime::nccl {
namespace {

#define GTIME_TYPE_BYTES(name, number, bytes) bytes,
constexpr std::array kTypeBytes = {GTIME_NCCL_TYPES(GTIME_TYPE_BYTES)};
// By Operation.
constexpr std::array kFunctions = {
    "ncclAllReduce", "ncclReduceScatter", "ncclAllGather", "ncclAlltoAll", "ncclGather",
    "ncclScatter",   "ncclBroadcast",     "ncclReduce",    "ncclSend",     "ncclRecv"};

constexpr uint32_t bit_of(Operation operation) { return 1U << static_cast<uint32_t>(operation); }

// Their count is of one rank's part.
constexpr bool counts_per_rank(Operation operation) {
  return operation >= Operation::reduce_scatter && operation <= Operation::scatter;
}

}  // namespace

void Group::add(Operation operation, size_t count, int data_type, const void* communicator,
                int ranks) {
  constexpr size_t kMaxCount = size_t{1} << 40;
  const std::span seen(communicators_.data(), communicator_count_);
  const auto address = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(communicator) >> 3);
  const bool is_new = std::ranges::find(seen, address) == seen.end();
  operations_ |= bit_of(operation);
  is_known_ = is_known_ && ranks > 0 && count < kMaxCount &&
              static_cast<size_t>(data_type) < kTypeBytes.size() &&
              (!is_new || seen.size() < kMaxCommunicators);
  if (!is_known_) return;
  ranks_ = seen.empty() || ranks_ == static_cast<uint32_t>(ranks) ? ranks : 0;
  if (is_new) communicators_[communicator_count_++] = address;
  if (operation == Operation::send) ++sends_;
  (operation == Operation::receive ? received_bytes_ : bytes_) +=
      count * kTypeBytes[data_type] * (counts_per_rank(operation) ? ranks : 1);
}

const char* Group::function() const {
  if (std::has_single_bit(operations_)) return kFunctions[std::countr_zero(operations_)];
  if (operations_ != (bit_of(Operation::send) | bit_of(Operation::receive))) return "ncclGroupEnd";
  // That is how an all-to-all was written before NCCL had one.
  return ranks_ > 1 && sends_ == ranks_ * communicator_count_ ? "ncclAlltoAll" : "ncclSendRecv";
}

CallKey Group::key() const {
  if (!is_known_) return {function()};
  return {.function = function(),
          .sizes = {.batch = communicator_count_,
                    .bytes = std::max(bytes_, received_bytes_),
                    .ranks = ranks_}};
}

}  // namespace gtime::nccl
