#pragma once

#include <string>
#include <string_view>

namespace gtime {

// A demangled function's name and scopes alone, which all its instances and overloads share:
// "int a::B<int>::f<T>(int) const" → "a::B::f"
std::string plain_name(std::string_view function);

}  // namespace gtime
