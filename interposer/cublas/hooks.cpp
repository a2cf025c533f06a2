// The hooks of cuBLAS's matrix products.

#include <tuple>

#include "cublas/hooks.hpp"
#include "cublas/products.hpp"
#include "hooks/library_entries.hpp"

namespace gtime::cublas {
namespace {

struct Library {
  static constexpr VendorLibrary kLibrary{"", "cublasGetProperty"};
  static constexpr int kNoLibrary = CUBLAS_STATUS_NOT_INITIALIZED;

  explicit Library(const link_map* copy) {
    GTIME_CUBLAS_QUERIES(GTIME_FIND_QUERY)
    is_known = is_known_version(cublasGetProperty) && cublasGetMathMode != nullptr;
  }
  bool is_complete() const { return is_known; }

  GTIME_CUBLAS_QUERIES(GTIME_QUERY_MEMBER)
  bool is_known = false;
};

// A call's arguments, counted from either end.
template <class... Arguments>
struct Given {
  std::tuple<Arguments...> all;

  template <int Index>
  auto at() const {
    return std::get<(Index < 0 ? Index + int{sizeof...(Arguments)} : Index)>(all);
  }
  void* handle() const { return at<0>(); }
  int data_type() const { return at<8>(); }
  Products batch(int64_t count) const {
    Products products;
    products.add(at<3>(), at<4>(), at<5>(), count);
    return products;
  }
  // The sizes of groups are in arrays on the host.
  Products groups(int64_t count, const auto* sizes) const {
    const auto [m, n, k] = std::tuple(at<3>(), at<4>(), at<5>());
    Products products;
    if (m == nullptr || n == nullptr || k == nullptr || sizes == nullptr) return products;
    for (int64_t i = 0; i < count; ++i) products.add(m[i], n[i], k[i], sizes[i]);
    return products;
  }
};

// `read` gives a call's Products and Arithmetic.
template <class Read>
constexpr auto handler_of(Read read) {
  return [read](const char* name, auto real, auto... arguments) {
    const auto describe = [&](const Library& library) {
      const Given<decltype(arguments)...> given{{arguments...}};
      // cuBLAS then refuses the call, and reads none of its arrays.
      if (given.handle() == nullptr) return CallKey{name};
      auto [products, arithmetic] = read(given);
      if (arithmetic.is_single_or_double())
        library.cublasGetMathMode(given.handle(), &arithmetic.math_mode);
      return products.key(name, arithmetic);
    };
    return within_call(real, describe, [&] { return real(arguments...); });
  };
}

template <int Type>
constexpr auto on_gemm = handler_of([](const auto& given) {
  return std::pair(given.batch(1), Arithmetic{Type});
});

template <int Type>
constexpr auto on_batched = handler_of([](const auto& given) {
  return std::pair(given.batch(given.template at<-1>()), Arithmetic{Type});
});

template <int Type>
constexpr auto on_grouped = handler_of([](const auto& given) {
  return std::pair(given.groups(given.template at<-2>(), given.template at<-1>()),
                   Arithmetic{Type});
});

// As a product with one column.
template <int Type>
constexpr auto on_gemv = handler_of([](const auto& given) {
  int64_t rows = given.template at<2>();
  int64_t columns = given.template at<3>();
  if (given.template at<1>() != 0) std::swap(rows, columns);
  Products products;
  products.add(rows, 1, columns, 1);
  return std::pair(products, Arithmetic{Type});
});

constexpr auto on_typed = handler_of(
    [](const auto& given) { return std::pair(given.batch(1), Arithmetic{given.data_type()}); });

constexpr auto on_gemm_ex = handler_of([](const auto& given) {
  return std::pair(given.batch(1), Arithmetic{given.data_type(), given.template at<-2>()});
});

constexpr auto on_batched_ex = handler_of([](const auto& given) {
  return std::pair(given.batch(given.template at<-3>()),
                   Arithmetic{given.data_type(), given.template at<-2>()});
});

constexpr auto on_grouped_ex = handler_of([](const auto& given) {
  return std::pair(given.groups(given.template at<-3>(), given.template at<-2>()),
                   Arithmetic{given.data_type(), given.template at<-1>()});
});

}  // namespace

GTIME_DEFINE_LIBRARY_HOOKS(GTIME_CUBLAS_CALLS)

}  // namespace gtime::cublas
