#pragma once

// The call into a BLAS library or NCCL that a thread is in, which its launches are counted under.

#include <utility>

#include "base/cpu.hpp"
#include "base/hash.hpp"
#include "record/schema/launch_counts.hpp"
#include "record/schema/library_call.hpp"

namespace gtime {

// A LibraryCall whose texts are literals, so that making and comparing one is quick.
struct CallKey {
  const char* function = "";
  const char* type = "";
  CallSizes sizes;

  // What it adds to its row's bytes.
  uint64_t counted_size() const {
    return sizes.bytes + (sizes.flops + kFlopsPerCount / 2) / kFlopsPerCount;
  }
  // Wide enough to stand for the key.
  uint64_t hash() const {
    const auto of = [](auto... words) {
      uint64_t sum = 0;
      return ((sum = mix(sum, words)), ...);
    };
    return of(reinterpret_cast<uintptr_t>(function), reinterpret_cast<uintptr_t>(type), sizes.m,
              sizes.n, sizes.k, sizes.batch, sizes.flops, sizes.bytes, sizes.ranks);
  }
};

// A Row's `call` and `starts_call`, in 14 bits. 0 outside a call.
struct CallMark {
  static constexpr uint32_t kBits = 14;
  static constexpr uint32_t kMask = (1U << kBits) - 1;
  static constexpr uint32_t kMaxId = kMask >> 1;

  uint32_t bits = 0;

  static CallMark of(uint32_t id, bool starts_call) { return {id << 1 | (starts_call ? 1 : 0)}; }
  uint32_t id() const { return bits >> 1; }
  bool starts_call() const { return (bits & 1) != 0; }
};

class OpenCall {
 public:
  // The outermost of the calling thread, or null.
  static constinit inline thread_local OpenCall* current = nullptr;

  explicit OpenCall(const CallKey& call) : key(call), hash(call.hash()) { current = this; }
  OpenCall(const OpenCall&) = delete;
  OpenCall& operator=(const OpenCall&) = delete;
  ~OpenCall() { current = nullptr; }

  // For each kernel that the driver accepts. The first stands for the call, and adds its size to
  // `counter`, which is null if that launch is left out.
  static void count_kernel(LaunchCounts* counter) {
    if (GTIME_LIKELY(current == nullptr) || std::exchange(current->has_kernel, true) ||
        counter == nullptr)
      return;
    counter->count_bytes(current->key.counted_size());
  }

  const CallKey key;
  const uint64_t hash;
  uint32_t id = 0;  // given at its first launch, since before that there may be no session
  bool has_kernel = false;
};

}  // namespace gtime
