#pragma once

// A call into a BLAS library, NCCL or RCCL, with the sizes that its arguments gave.

#include <cstdint>
#include <string>

namespace gtime {

// Each is 0 where it does not apply, or is not known.
struct CallSizes {
  // Of a matrix product, as BLAS has them. Not set for a group of products of unlike sizes.
  uint64_t m = 0;
  uint64_t n = 0;
  uint64_t k = 0;
  uint64_t batch = 0;  // the products, or the communicators, of one call
  uint64_t flops = 0;  // of the whole call
  uint64_t bytes = 0;  // of a collective, as nccl-tests counts them, over all its communicators
  uint64_t ranks = 0;

  auto operator<=>(const CallSizes&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct LibraryCall {
  uint32_t id = 0;
  std::string function;
  std::string type;  // in which the products are computed, such as bf16 or tf32; or empty
  CallSizes sizes;
  // It stands for all the sizes past a limit, and its rows' RowTotals::bytes has their sum.
  bool is_folded = false;
};

// There, 2^64 of them last an H100 for 200 days.
inline constexpr uint64_t kFlopsPerCount = 1024;
inline bool is_collective_call(const LibraryCall& call) {
  return call.function.starts_with("nccl");
}

// "128x512x64 bf16, batch of 8" or "1,048,576 bytes, 8 ranks"; empty if it has no sizes.
std::string call_text(const LibraryCall& call);

}  // namespace gtime
