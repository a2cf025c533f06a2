#pragma once

// The handlers of the products that cuBLAS and rocBLAS share. Their `Library` has a `type_of`,
// which takes the handle and the Operands.

#include <optional>
#include <tuple>

#include "blas/products.hpp"
#include "hooks/library_entries.hpp"

namespace gtime::blas {

// In the library's own numbers.
struct Operands {
  int data_type = 0;                // of A
  std::optional<int> compute_type;  // where the call has one
  bool has_vector = false;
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

// `read` gives a call's Products and Operands.
template <class Read>
constexpr auto handler_of(Read read) {
  return [read](const char* name, auto real, auto... arguments) {
    const auto describe = [&](const auto& library) {
      const Given<decltype(arguments)...> given{{arguments...}};
      // The library then refuses the call, and reads none of its arrays.
      if (given.handle() == nullptr) return CallKey{name};
      const auto [products, operands] = read(given);
      return products.key(name, library.type_of(given.handle(), operands));
    };
    return within_call(real, describe, [&] { return real(arguments...); });
  };
}

template <int Type>
constexpr auto on_gemm = handler_of([](const auto& given) {
  return std::pair(given.batch(1), Operands{Type});
});

template <int Type>
constexpr auto on_batched = handler_of([](const auto& given) {
  return std::pair(given.batch(given.template at<-1>()), Operands{Type});
});

inline constexpr auto on_typed = handler_of(
    [](const auto& given) { return std::pair(given.batch(1), Operands{given.data_type()}); });

// As a product with one column.
template <int Type, int NoTranspose>
constexpr auto on_matrix_times_vector = handler_of([](const auto& given) {
  int64_t rows = given.template at<2>();
  int64_t columns = given.template at<3>();
  if (given.template at<1>() != NoTranspose) std::swap(rows, columns);
  Products products;
  products.add(rows, 1, columns, 1);
  return std::pair(products, Operands{.data_type = Type, .has_vector = true});
});

}  // namespace gtime::blas
