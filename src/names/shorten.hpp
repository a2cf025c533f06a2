#pragma once

// Shortens the names of kernels to fit a table, keeping what tells them apart.

#include <span>
#include <string>
#include <vector>

namespace gtime {

size_t columns_of(std::string_view utf8);

// Printable names of at most `width` columns for the symbols of different kernels, which differ
// from one another, and where there is room from the `unshown`. Return types, parameters and
// namespaces go first. After that each cut is marked with kEllipsis, so NameFilter can find the
// kernel from its short name.
std::vector<std::string> shorten_names(std::span<const std::string_view> symbols, size_t width,
                                       std::span<const std::string_view> unshown = {});

}  // namespace gtime
