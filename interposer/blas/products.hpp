#pragma once

// The sizes and FLOPs of a call's matrix products, whichever library computes them.

#include "results/open_call.hpp"

namespace gtime::blas {

struct ProductType {
  // A literal such as "bf16". Empty if it has no peak to be held against, null if it is not known.
  const char* name = nullptr;
  bool is_complex = false;
};

// What the layout of a matrix says in cuBLASLt and hipBLASLt. Negative where it is not known.
struct Layout {
  int64_t rows = 0;
  int64_t columns = 0;
  int32_t batch = 0;
  int32_t type = 0;
};

// Adds up the products of one call.
class Products {
 public:
  void add(int64_t m, int64_t n, int64_t k, int64_t count);
  // From the layouts of the first factor and of the result.
  void add(const Layout& a, const Layout& d);
  // It has no sizes if one was negative or too large, and no FLOPs for a type that is not known.
  CallKey key(const char* function, ProductType type) const;

 private:
  CallSizes sizes_;  // whose flops are multiplications so far
  bool is_valid_ = true;
};

}  // namespace gtime::blas
