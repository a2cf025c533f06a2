#pragma once

// Lays out one screen of gtime top as lines of text.

#include "report/terminal.hpp"
#include "top/snapshot.hpp"

namespace gtime::top {

// What the user has chosen to see.
struct ViewState {
  SortKey sort = SortKey::total;
  bool by_rank = false;
  bool by_op = false;
  bool only_processes = false;
  std::string search;
  size_t first_row = 0;
};

struct FrameLine {
  enum class Style { plain, title, alert };
  std::string text;
  Style style = Style::plain;
};

// At most `height` lines. It moves `first_row` back to where there are rows.
std::vector<FrameLine> frame_of(const Snapshot& snapshot, ViewState& state, size_t width,
                                size_t height);

}  // namespace gtime::top
