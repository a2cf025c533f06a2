#pragma once

#include <string>
#include <vector>

#include "record/schema/schema.hpp"

namespace gtime {

struct NamedWork {
  std::string_view name;  // demangled
  WorkKind kind = WorkKind::kernel;
};

// Printable names of at most `width` columns, which differ where the whole names do.
std::vector<std::string> short_names(const std::vector<NamedWork>& works, size_t width);

// For use within a sentence.
std::string short_name(std::string_view name, WorkKind kind);

}  // namespace gtime
