// The hooks of hipBLASLt. It does not tell a layout's sizes or a product's compute type, so they
// are noted as the program sets them. That goes on between recordings, since a descriptor may
// outlast one.

#include <cstring>
#include <tuple>

#include "hooks/library_entries.hpp"
#include "rocblas/descriptor_table.hpp"
#include "rocblas/hooks.hpp"
#include "rocblas/types.hpp"

namespace gtime::hipblas_lt {
namespace {

using namespace rocblas;

struct Library {
  static constexpr VendorLibrary kLibrary{"", "hipblasLtGetVersion"};
  static constexpr int kNoLibrary = HIPBLAS_STATUS_NOT_INITIALIZED;

  explicit Library(const link_map* copy) { GTIME_HIPBLAS_LT_QUERIES(GTIME_FIND_QUERY) }
  bool is_complete() const { return hipblasLtGetVersion != nullptr; }

  // It answers only with a handle.
  bool is_known(void* handle) const {
    int version = 0;
    return hipblasLtGetVersion(handle, &version) == 0 &&
           version / kLtVersionsPerMajor <= kNewestLtVersion;
  }

  GTIME_HIPBLAS_LT_QUERIES(GTIME_QUERY_MEMBER)
};

constinit DescriptorTable<blas::Layout> layouts;
constinit DescriptorTable<int> compute_types;

constexpr auto on_create_layout = [](const char* /*name*/, auto real, void** layout, int type,
                                     uint64_t rows, uint64_t columns, int64_t leading) {
  const int status = real(layout, type, rows, columns, leading);
  if (status == 0)
    layouts.add(*layout, {static_cast<int64_t>(rows), static_cast<int64_t>(columns), 1, type});
  return status;
};

constexpr auto on_set_layout = [](const char* /*name*/, auto real, void* layout, int attribute,
                                  const void* value, size_t bytes) {
  const int status = real(layout, attribute, value, bytes);
  blas::Layout* known = status == 0 ? layouts.find(layout) : nullptr;
  if (known == nullptr) return status;
  const auto set = [&](int which, auto& field) {
    if (attribute == which && bytes >= sizeof field) std::memcpy(&field, value, sizeof field);
  };
  set(HIPBLASLT_MATRIX_LAYOUT_ROWS, known->rows);
  set(HIPBLASLT_MATRIX_LAYOUT_COLS, known->columns);
  set(HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT, known->batch);
  set(HIPBLASLT_MATRIX_LAYOUT_TYPE, known->type);
  return status;
};

constexpr auto on_create_matmul = [](const char* /*name*/, auto real, void** matmul,
                                     int compute_type, int scale_type) {
  const int status = real(matmul, compute_type, scale_type);
  if (status == 0) compute_types.add(*matmul, compute_type);
  return status;
};

// It forgets first, since another thread may then get that address at once.
template <auto& Table>
constexpr auto on_destroy = [](const char* /*name*/, auto real, void* descriptor) {
  Table.remove(descriptor);
  return real(descriptor);
};

CallKey describe(const char* name, void* matmul, void* a, void* d) {
  const blas::Layout* factor = layouts.find(a);
  const blas::Layout* result = layouts.find(d);
  const int* compute_type = compute_types.find(matmul);
  if (factor == nullptr || result == nullptr || compute_type == nullptr) return {name};
  blas::Products products;
  products.add(*factor, *result);
  return products.key(name, type_of(factor->type, *compute_type));
}

constexpr auto on_matmul = [](const char* name, auto real, auto... arguments) {
  const std::tuple given(arguments...);
  return within_call(
      real,
      [&](const Library& library) {
        return library.is_known(std::get<0>(given))
                   ? describe(name, std::get<1>(given), std::get<4>(given), std::get<11>(given))
                   : CallKey{name};
      },
      [&] { return real(arguments...); });
};

}  // namespace

GTIME_DEFINE_LIBRARY_HOOKS(GTIME_HIPBLAS_LT_CALLS)

}  // namespace gtime::hipblas_lt
