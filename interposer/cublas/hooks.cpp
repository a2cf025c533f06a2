// The hooks of cuBLAS's matrix products.

#include "cublas/hooks.hpp"

#include "blas/handlers.hpp"
#include "cublas/types.hpp"

namespace gtime::cublas {
namespace {

using namespace blas;

struct Library {
  static constexpr VendorLibrary kLibrary{"", "cublasGetProperty"};
  static constexpr int kNoLibrary = CUBLAS_STATUS_NOT_INITIALIZED;

  explicit Library(const link_map* copy) {
    GTIME_CUBLAS_QUERIES(GTIME_FIND_QUERY)
    is_known = is_known_version(cublasGetProperty) && cublasGetMathMode != nullptr;
  }
  bool is_complete() const { return is_known; }

  ProductType type_of(void* handle, const Operands& operands) const {
    Arithmetic arithmetic{operands.data_type, operands.compute_type};
    if (arithmetic.is_single_or_double()) cublasGetMathMode(handle, &arithmetic.math_mode);
    return cublas::type_of(arithmetic);
  }

  GTIME_CUBLAS_QUERIES(GTIME_QUERY_MEMBER)
  bool is_known = false;
};

template <int Type>
constexpr auto on_gemv = on_matrix_times_vector<Type, CUBLAS_OP_N>;

template <int Type>
constexpr auto on_grouped = handler_of([](const auto& given) {
  return std::pair(given.groups(given.template at<-2>(), given.template at<-1>()), Operands{Type});
});

constexpr auto on_gemm_ex = handler_of([](const auto& given) {
  return std::pair(given.batch(1), Operands{given.data_type(), given.template at<-2>()});
});

constexpr auto on_batched_ex = handler_of([](const auto& given) {
  return std::pair(given.batch(given.template at<-3>()),
                   Operands{given.data_type(), given.template at<-2>()});
});

constexpr auto on_grouped_ex = handler_of([](const auto& given) {
  return std::pair(given.groups(given.template at<-3>(), given.template at<-2>()),
                   Operands{given.data_type(), given.template at<-1>()});
});

}  // namespace

GTIME_DEFINE_LIBRARY_HOOKS(GTIME_CUBLAS_CALLS)

}  // namespace gtime::cublas
