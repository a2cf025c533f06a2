#include "report/text_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "names/shorten.hpp"
#include "names/shown_name.hpp"

namespace gtime {
namespace {

// With less room for names the columns close up. If that is not enough to tell the kernels apart,
// the names get lines of their own.
constexpr size_t kRoomyName = 40;
constexpr size_t kNarrowestName = 22;
constexpr size_t kNameIndent = 2;
constexpr size_t kMaxUnshownNames = 1000;

// The names of the lines that are shown. The others count too, or a name that is pasted into a
// filter would catch kernels that the user has not seen.
std::vector<std::string> names_of(const TextTable& table, const View& view, size_t width) {
  const std::span<const ReportLine> all = table.lines;
  std::map<std::string_view, size_t> index_by_kernel;
  std::vector<std::string_view> distinct;
  std::vector<std::string_view> unshown;
  for (size_t i = 0; i < all.size() && unshown.size() < kMaxUnshownNames; ++i) {
    if (index_by_kernel.try_emplace(all[i].mangled, distinct.size()).second)
      (i < table.shown.size() ? distinct : unshown).push_back(all[i].mangled);
  }
  const std::vector<std::string> shortened =
      view.full_names ? std::vector<std::string>() : shorten_names(distinct, width, unshown);
  std::vector<std::string> names;
  for (const ReportLine& line : table.shown) {
    // A copy's name is no signature, and its brackets say what memory it moved.
    names.push_back(view.full_names            ? printable_ascii(line.name)
                    : line.transfer != nullptr ? cut_to_width(printable_ascii(line.name), width)
                                               : shortened[index_by_kernel[line.mangled]]);
  }
  return names;
}

// Each row's cells, padded, with the titles first.
std::vector<std::vector<std::string>> cells_of(const TextTable& table,
                                               std::span<const OutlineEntry> entries) {
  std::vector<std::vector<std::string>> rows(entries.size() + 1);
  for (const Column& column : table.columns) {
    std::vector<std::string> cells{column.title};
    for (const OutlineEntry& entry : entries) {
      cells.push_back(!entry.heading || column.adds_up ? column.cell(*entry.line) : "");
    }
    const size_t width = columns_of(std::ranges::max(cells, {}, columns_of));
    for (size_t i = 0; i < rows.size(); ++i)
      rows[i].push_back(fmt::format("{:>{}}", cells[i], width));
  }
  return rows;
}

}  // namespace

std::string render_text_table(const TextTable& table, const View& view, const Terminal& terminal,
                              std::vector<OutlineEntry> entries) {
  if (entries.empty()) {
    for (const ReportLine& line : table.shown) entries.push_back({&line});
  }
  const std::vector<std::vector<std::string>> rows = cells_of(table, entries);
  size_t cells_width = 0;
  for (const std::string& title : rows.front()) cells_width += columns_of(title);
  size_t prefix_width = 0;
  for (const OutlineEntry& entry : entries)
    prefix_width = std::max(prefix_width, columns_of(entry.tree_prefix));

  const auto room_after = [&](size_t used) {
    return terminal.width - std::min(terminal.width, used + prefix_width);
  };
  const auto room_with = [&](size_t gap) {
    return room_after(cells_width + gap * table.columns.size());
  };
  const auto are_clear = [&](size_t width) {
    const auto is_numbered = [](const std::string& name) {
      return name.find(kEllipsis) != std::string::npos &&
             name.find(kNumberMark) != std::string::npos;
    };
    return width >= kNarrowestName &&
           std::ranges::none_of(names_of(table, view, width), is_numbered);
  };
  const bool own_line = !view.full_names && room_with(2) < kRoomyName && !are_clear(room_with(1));
  const bool roomy = view.full_names || room_with(2) >= (own_line ? 1 : kRoomyName);
  const std::string gap(roomy ? 2 : 1, ' ');
  const size_t room =
      own_line ? std::max(kNarrowestName, room_after(kNameIndent)) : room_with(gap.size());
  const std::vector<std::string> names = names_of(table, view, room);
  const auto name_of = [&](const OutlineEntry& entry) {
    if (!entry.heading) return names[entry.line - table.lines.data()];
    const size_t width =
        view.full_names ? SIZE_MAX : room + prefix_width - columns_of(entry.tree_prefix);
    return terminal.bold(cut_to_width(printable(*entry.heading), width));
  };

  const std::string before_name = own_line ? '\n' + std::string(kNameIndent, ' ') : gap;
  std::string text =
      terminal.bold(joined(rows[0], gap) + (own_line ? "" : gap + table.names_title)) + '\n';
  for (size_t i = 0; i < entries.size(); ++i) {
    text += joined(rows[i + 1], gap) + before_name + entries[i].tree_prefix + name_of(entries[i]) +
            '\n';
  }
  return text;
}

}  // namespace gtime
