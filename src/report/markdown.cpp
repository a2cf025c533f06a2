#include "report/markdown.hpp"

#include "report/labels.hpp"

namespace gtime {

std::string markdown_code(std::string_view text) {
  const std::string clean = clean_text(text);
  if (clean.empty()) return "";
  size_t longest_run = 0;
  size_t run = 0;
  for (const char c : clean) longest_run = std::max(longest_run, run = c == '`' ? run + 1 : 0);
  const std::string fence(longest_run + 1, '`');
  const char* padding = longest_run > 0 ? " " : "";
  return fence + padding + clean + padding + fence;
}

std::string markdown_table(const std::vector<std::vector<std::string>>& rows, size_t text_columns) {
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    // A bar ends a cell even within a code span.
    for (const std::string& cell : row) text += "| " + replaced(cell, "|", "\\|") + ' ';
    text += "|\n";
    if (&row != rows.data()) continue;
    for (size_t left = row.size(); left > 0; --left) text += left > text_columns ? "|--:" : "|---";
    text += "|\n";
  }
  return text + '\n';
}

std::string markdown_block(std::span<const FooterEntry> entries) {
  constexpr size_t kWidth = 100;
  std::vector<FooterEntry> cleaned(entries.begin(), entries.end());
  for (FooterEntry& entry : cleaned) {
    for (std::string& text : entry.texts) text = clean_text(text);
  }
  // Each line starts with a label or a wide indent, so none can end the fence.
  return "```text\n" + render_entries(cleaned, {.width = kWidth}) + "```\n";
}

}  // namespace gtime
