#include "report/terminal.hpp"

#include <fmt/color.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "config/settings.hpp"
#include "names/shorten.hpp"
#include "names/shown_name.hpp"

namespace gtime {
namespace {

constexpr size_t kNarrowest = 40;

std::string styled(bool colour, fmt::text_style style, std::string_view text) {
  return colour ? fmt::format(style, "{}", text) : std::string(text);
}

}  // namespace

Terminal Terminal::of(int descriptor) {
  Terminal terminal;
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) terminal.width = size.ws_col;
  const std::string columns(find_variable(environ, "COLUMNS").value_or(""));
  if (const long asked = std::strtol(columns.c_str(), nullptr, 10); asked > 0)
    terminal.width = asked;
  terminal.width = std::max(terminal.width, kNarrowest);
  terminal.colour = isatty(descriptor) == 1 &&
                    find_variable(environ, "NO_COLOR").value_or("").empty() &&
                    find_variable(environ, "TERM") != "dumb";
  return terminal;
}

std::string Terminal::bold(std::string_view text) const {
  return styled(colour, fmt::emphasis::bold, text);
}

std::string Terminal::faint(std::string_view text) const {
  return styled(colour, fmt::emphasis::faint, text);
}

std::string Terminal::alert(std::string_view text) const {
  return styled(colour, fmt::fg(fmt::terminal_color::yellow), text);
}

std::string Terminal::labelled(std::string_view label, size_t label_width,
                               const std::vector<std::string>& texts) const {
  std::string lines;
  for (const std::string& text : texts) {
    const std::string padded = fmt::format("{:<{}}", lines.empty() ? label : "", label_width);
    lines += label == "Warning" || label == "Finding" ? alert(padded) : faint(padded);
    lines += wrap(printable(text), width, label_width);
  }
  return lines;
}

std::string cut_to_width(std::string_view utf8, size_t width) {
  if (columns_of(utf8) <= width) return std::string(utf8);
  const auto is_within_character = [&](size_t at) {
    return at < utf8.size() && (utf8[at] & 0xC0) == 0x80;
  };
  // No character is wider than it is long.
  size_t head = 2 * (width - 1) / 3;
  size_t tail = utf8.size() - (width - 1 - head);
  while (head > 0 && is_within_character(head)) --head;
  while (is_within_character(tail)) ++tail;
  return fmt::format("{}{}{}", utf8.substr(0, head), kEllipsis, utf8.substr(tail));
}

std::string wrap(std::string_view text, size_t width, size_t indent) {
  std::string lines;
  size_t used = indent;
  for (const std::string_view word : split(text, " ")) {
    if (!lines.empty()) {
      const bool fits = used + 1 + columns_of(word) <= width;
      lines += fits ? " " : '\n' + std::string(indent, ' ');
      used = fits ? used + 1 : indent;
    }
    lines += word;
    used += columns_of(word);
  }
  return lines + '\n';
}

}  // namespace gtime
