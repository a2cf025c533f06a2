#pragma once

// The C++ names that symbols stand for. Each function returns what is not mangled as it is.

#include <string>
#include <string_view>

namespace gtime {

// "void a::f<b::T>(int)"
std::string demangle(std::string_view symbol);

// "a::f<b::T>(int)", by which names are sorted.
std::string without_return_type(std::string_view symbol);

// The name and scopes alone, which all of a function's instances and overloads share: "a::f".
std::string plain_name(std::string_view symbol);

}  // namespace gtime
