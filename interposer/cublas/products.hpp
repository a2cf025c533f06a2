#pragma once

// The sizes and the type of a matrix product, from cuBLAS's or cuBLASLt's arguments.

#include <optional>

#include "cublas/api.hpp"
#include "results/open_call.hpp"

namespace gtime::cublas {

struct Arithmetic {
  int data_type = 0;                // of A
  std::optional<int> compute_type;  // where the call has one
  int math_mode = CUBLAS_DEFAULT_MATH;

  // Only then do the other two matter, and asking the library for them takes time.
  bool is_single_or_double() const {
    return data_type == CUDA_R_32F || data_type == CUDA_C_32F || data_type == CUDA_R_64F ||
           data_type == CUDA_C_64F;
  }
};

// Adds up the products of one call.
class Products {
 public:
  void add(int64_t m, int64_t n, int64_t k, int64_t count);
  // It has no sizes if one was negative or too large, and no FLOPs for a type that is not known.
  CallKey key(const char* function, const Arithmetic& arithmetic) const;

 private:
  CallSizes sizes_;  // whose flops are multiplications so far
  bool is_valid_ = true;
};

// Of a copy of cuBLAS or cuBLASLt.
bool is_known_version(int (*get_property)(int, int*));

}  // namespace gtime::cublas
