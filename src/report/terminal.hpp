#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "names/text.hpp"

namespace gtime {

// The width and colours of the terminal that text is written to.
struct Terminal {
  size_t width = 120;
  bool colour = false;

  // Honours COLUMNS, NO_COLOR and TERM=dumb.
  static Terminal of(int descriptor);

  std::string bold(std::string_view text) const;
  std::string faint(std::string_view text) const;
  std::string alert(std::string_view text) const;
  // The label, and beside it each text from a line of its own. Nothing if there is no text.
  std::string labelled(std::string_view label, size_t label_width,
                       const std::vector<std::string>& texts) const;
};

// Takes out the middle of a text that is too wide.
std::string cut_to_width(std::string_view utf8, size_t width);

// Breaks at spaces into lines that each end in a newline; the caller indents the first.
std::string wrap(std::string_view text, size_t width, size_t indent);

}  // namespace gtime
