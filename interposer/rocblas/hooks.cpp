// The hooks of rocBLAS's matrix products.

#include "rocblas/hooks.hpp"

#include <array>
#include <cstdlib>

#include "blas/handlers.hpp"
#include "rocblas/types.hpp"

namespace gtime::rocblas {
namespace {

using namespace blas;

struct Library {
  static constexpr VendorLibrary kLibrary{"", "rocblas_get_version_string"};
  static constexpr int kNoLibrary = rocblas_status_invalid_handle;

  explicit Library(const link_map* copy) {
    GTIME_ROCBLAS_QUERIES(GTIME_FIND_QUERY)
    std::array<char, 256> version{};
    if (rocblas_get_version_string != nullptr)
      rocblas_get_version_string(version.data(), version.size() - 1);
    const long major = std::strtol(version.data(), nullptr, 10);
    is_known = major >= kOldestVersion && major <= kNewestVersion;
  }
  bool is_complete() const { return is_known; }

  ProductType type_of(void* handle, const Operands& operands) const {
    int mode = 0;
    // Older releases have no math mode, and it applies only to matrices in fp32.
    if (operands.data_type == rocblas_datatype_f32_r && !operands.has_vector &&
        rocblas_get_math_mode != nullptr)
      rocblas_get_math_mode(handle, &mode);
    return mode == rocblas_xf32_xdl_math_op ? ProductType{"tf32"}
                                            : rocblas::type_of(operands.data_type);
  }

  GTIME_ROCBLAS_QUERIES(GTIME_QUERY_MEMBER)
  bool is_known = false;
};

template <int Type>
constexpr auto on_gemv = on_matrix_times_vector<Type, rocblas_operation_none>;

constexpr auto on_batched_ex = handler_of([](const auto& given) {
  return std::pair(given.batch(given.template at<-5>()), Operands{given.data_type()});
});

}  // namespace

GTIME_DEFINE_LIBRARY_HOOKS(GTIME_ROCBLAS_CALLS)

}  // namespace gtime::rocblas
