#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gtime {

// Where text is going.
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

// Text from a run can hold anything. These write what could steer a terminal as \xNN; the first
// does so for all that is not ASCII, which makes bytes and columns the same.
std::string printable_ascii(std::string_view text);
std::string printable(std::string_view text);

// Takes out the middle of a text that is too wide.
std::string cut_to_width(std::string_view utf8, size_t width);

// Breaks at spaces into lines that each end in a newline; the caller indents the first.
std::string wrap(std::string_view text, size_t width, size_t indent);

}  // namespace gtime
