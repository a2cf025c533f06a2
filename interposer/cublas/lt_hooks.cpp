// The hook of cublasLtMatmul, whose sizes are in descriptors that only the library can read.

#include "cublas/hooks.hpp"
#include "cublas/types.hpp"
#include "hooks/library_entries.hpp"

namespace gtime::cublas_lt {
namespace {

using namespace cublas;

struct Library {
  static constexpr VendorLibrary kLibrary{"", "cublasLtGetProperty"};
  static constexpr int kNoLibrary = CUBLAS_STATUS_NOT_INITIALIZED;

  explicit Library(const link_map* copy) {
    GTIME_CUBLAS_LT_QUERIES(GTIME_FIND_QUERY)
    is_known = is_known_version(cublasLtGetProperty) &&
               cublasLtMatrixLayoutGetAttribute != nullptr &&
               cublasLtMatmulDescGetAttribute != nullptr;
    // An older one would log the question as an error.
    int major = 0;
    has_batch_modes = is_known && cublasLtGetProperty(MAJOR_VERSION, &major) == 0 && major >= 13;
  }
  bool is_complete() const { return is_known; }

  GTIME_CUBLAS_LT_QUERIES(GTIME_QUERY_MEMBER)
  bool is_known = false;
  bool has_batch_modes = false;
};

// -1 if the library does not tell.
template <class Value>
Value attribute(decltype(Library::cublasLtMatmulDescGetAttribute) get, void* descriptor,
                int which) {
  Value value = 0;
  size_t written = 0;
  return get(descriptor, which, &value, sizeof value, &written) == 0 ? value : -1;
}

CallKey describe(const Library& library, const char* name, void* compute, void* a, void* d) {
  if (compute == nullptr || a == nullptr || d == nullptr) return {name};
  const auto layout = library.cublasLtMatrixLayoutGetAttribute;
  // The sizes of a group are on the GPU.
  if (library.has_batch_modes && attribute<int32_t>(layout, d, CUBLASLT_MATRIX_LAYOUT_BATCH_MODE) >
                                     CUBLASLT_BATCH_MODE_POINTER_ARRAY)
    return {name};
  const auto sizes_of = [&](void* matrix) {
    return blas::Layout{attribute<int64_t>(layout, matrix, CUBLASLT_MATRIX_LAYOUT_ROWS),
                        attribute<int64_t>(layout, matrix, CUBLASLT_MATRIX_LAYOUT_COLS)};
  };
  blas::Layout result = sizes_of(d);
  result.batch = attribute<int32_t>(layout, d, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT);
  blas::Products products;
  products.add(sizes_of(a), result);
  Arithmetic arithmetic{attribute<int32_t>(layout, a, CUBLASLT_MATRIX_LAYOUT_TYPE)};
  if (arithmetic.is_single_or_double()) {
    arithmetic.compute_type = attribute<int32_t>(library.cublasLtMatmulDescGetAttribute, compute,
                                                 CUBLASLT_MATMUL_DESC_COMPUTE_TYPE);
  }
  return products.key(name, type_of(arithmetic));
}

constexpr auto on_matmul = [](const char* name, auto real, auto... arguments) {
  const std::tuple given(arguments...);
  return within_call(
      real,
      [&](const Library& library) {
        return describe(library, name, std::get<1>(given), std::get<4>(given), std::get<11>(given));
      },
      [&] { return real(arguments...); });
};

}  // namespace

GTIME_DEFINE_LIBRARY_HOOKS(GTIME_CUBLAS_LT_CALLS)

}  // namespace gtime::cublas_lt
