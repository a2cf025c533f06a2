#include "blas/products.hpp"

namespace gtime::blas {

void Products::add(int64_t m, int64_t n, int64_t k, int64_t count) {
  // Far more than any GPU does in a day, and it leaves room for the factor of a complex type.
  constexpr double kMostMultiplications = 0x1p60;
  const auto real = [](int64_t size) { return static_cast<double>(size); };
  is_valid_ = is_valid_ && m >= 0 && n >= 0 && k >= 0 && count >= 0 &&
              real(m) * real(n) * real(k) * real(count) + static_cast<double>(sizes_.flops) <
                  kMostMultiplications;
  if (!is_valid_ || count == 0) return;
  const CallSizes one{static_cast<uint64_t>(m), static_cast<uint64_t>(n), static_cast<uint64_t>(k)};
  const bool is_alike = sizes_.batch == 0 || CallSizes{sizes_.m, sizes_.n, sizes_.k} == one;
  const CallSizes before = std::exchange(sizes_, is_alike ? one : CallSizes());
  sizes_.batch = before.batch + count;
  sizes_.flops = before.flops + one.m * one.n * one.k * count;
}

void Products::add(const Layout& a, const Layout& d) {
  // A has as many rows as D, or as many columns if it is transposed.
  add(d.rows, d.columns, a.rows == d.rows ? a.columns : a.rows, d.batch);
}

CallKey Products::key(const char* function, ProductType type) const {
  if (!is_valid_) return {function};
  CallKey key{function, type.name != nullptr ? type.name : "", sizes_};
  key.sizes.flops *= type.name == nullptr ? 0 : type.is_complex ? 8 : 2;
  return key;
}

}  // namespace gtime::blas
