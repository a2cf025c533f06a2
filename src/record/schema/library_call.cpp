#include "record/schema/library_call.hpp"

#include <fmt/format.h>

namespace gtime {

std::string call_text(const LibraryCall& call) {
  const CallSizes& sizes = call.sizes;
  if (call.is_folded) return call.type.empty() ? "other sizes" : "other sizes, " + call.type;
  if (sizes.batch == 0) return "";
  if (is_collective_call(call)) {
    return fmt::format("{} bytes{}", fmt::group_digits(sizes.bytes / sizes.batch),
                       sizes.ranks > 0 ? fmt::format(", {} ranks", sizes.ranks) : "");
  }
  const std::string type = call.type.empty() ? "" : ' ' + call.type;
  if (sizes.m + sizes.n + sizes.k == 0)
    return fmt::format("{} of several sizes{}", sizes.batch, type.empty() ? "" : ',' + type);
  return fmt::format("{}x{}x{}{}{}", sizes.m, sizes.n, sizes.k, type,
                     sizes.batch > 1 ? fmt::format(", batch of {}", sizes.batch) : "");
}

}  // namespace gtime
