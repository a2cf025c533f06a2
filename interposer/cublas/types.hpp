#pragma once

// The type in which cuBLAS or cuBLASLt computes a matrix product.

#include <optional>

#include "blas/products.hpp"
#include "cublas/api.hpp"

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

blas::ProductType type_of(const Arithmetic& arithmetic);

// Of a copy of cuBLAS or cuBLASLt.
bool is_known_version(int (*get_property)(int, int*));

}  // namespace gtime::cublas
