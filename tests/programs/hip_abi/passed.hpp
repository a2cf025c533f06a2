#pragma once

#include <type_traits>

namespace gtime::hip {

// A type as it is passed: an enum is an int, and a pointer to any structure is a void*.
template <class Type>
struct Passed : std::conditional<std::is_enum_v<Type>, int, std::remove_const_t<Type>> {};
template <class Type>
struct Passed<Type*> {
  using type = std::conditional_t<std::is_class_v<Type>, void,
                                  typename Passed<std::remove_const_t<Type>>::type>*;
};
template <class Result, class... Parameters>
struct Passed<Result(Parameters...)> {
  using type = typename Passed<Result>::type(typename Passed<Parameters>::type...);
};

#define SAME_CALL(name) \
  static_assert(std::is_same_v<Passed<decltype(api::name)>::type, Passed<decltype(::name)>::type>)

}  // namespace gtime::hip
