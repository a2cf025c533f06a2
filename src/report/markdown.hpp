#pragma once

// Writes GitHub's Markdown, such that no name from a run is taken for markup.

#include <span>
#include <string>
#include <vector>

#include "report/footer.hpp"

namespace gtime {

// A code span, in which nothing is markup, a link or a mention.
std::string markdown_code(std::string_view text);

// The first row has the titles. Figures are aligned right, and the last `text_columns` left.
std::string markdown_table(const std::vector<std::vector<std::string>>& rows,
                           size_t text_columns = 1);

// As on a terminal, within a fence.
std::string markdown_block(std::span<const FooterEntry> entries);

}  // namespace gtime
