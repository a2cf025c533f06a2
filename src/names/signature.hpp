#pragma once

// Takes demangled function names apart: return type, namespaces and parameters.

#include <string>
#include <string_view>

namespace gtime {

// Stands for the text that a shortened name leaves out.
inline constexpr std::string_view kEllipsis = "…";
// Comes before the number that ends a short name which nothing else sets apart.
inline constexpr std::string_view kNumberMark = " ~";

inline constexpr std::string_view kAnonymousNamespace = "(anonymous namespace)";

bool is_identifier_char(char c);

// "void a::f<b::T>(int)" → "void f<T>(int)"
std::string without_namespaces(std::string_view name);
// "void f<T>(int)" → "f<T>(int)"
std::string_view without_return_type(std::string_view name);
// "f<T>(int)" → "f<T>"
std::string_view without_parameters(std::string_view name);

// A demangled function's name and scopes alone, which all its instances and overloads share:
// "int a::B<int>::f<T>(int) const" → "a::B::f"
std::string plain_name(std::string_view function);

}  // namespace gtime
