#pragma once

// What the identifiers in a kernel's name say of themselves, by the words that GPU libraries use.

#include <string_view>

namespace gtime {

// The outermost namespace of a library whose types stand round the user's.
bool is_library_namespace(std::string_view name);
// A kernel, function or class whose name says only that it runs something: "launch_global".
bool is_launcher(std::string_view name);
// A type that says how a kernel runs, and not what it does: "RangePolicy".
bool is_configuration(std::string_view name);
// A type whose template arguments are the types of data: "device_ptr".
bool is_container(std::string_view name);
// "float", "BFloat16", "uint4"
bool is_number_type(std::string_view name);
// Those of them that likely are the type of a kernel's data, and not of its addresses or sizes.
bool is_element_type(std::string_view name);

}  // namespace gtime
