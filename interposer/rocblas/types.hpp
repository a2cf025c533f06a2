#pragma once

// The type in which rocBLAS or hipBLASLt computes a matrix product.

#include <optional>

#include "blas/products.hpp"
#include "rocblas/api.hpp"

namespace gtime::rocblas {

// `data_type` is that of A, as rocBLAS or as HIP numbers it: the two share no number.
// `compute_type` is hipBLASLt's, and matters only for data in fp32 or fp64.
blas::ProductType type_of(int data_type, std::optional<int> compute_type = std::nullopt);

}  // namespace gtime::rocblas
