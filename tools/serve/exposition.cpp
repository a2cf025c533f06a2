#include "serve/exposition.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "names/text.hpp"

namespace gtime::serve {

std::string labels_of(std::initializer_list<std::pair<std::string_view, std::string_view>> pairs) {
  std::string text;
  for (const auto& [name, value] : pairs) {
    if (value.empty()) continue;
    text.append(text.empty() ? "" : ",").append(name).append("=\"");
    for (const char c : printable(value)) text.append(c == '"' || c == '\\' ? "\\" : "") += c;
    text += '"';
  }
  return text;
}

void Exposition::add(const Metric& metric, std::string_view labels, double value,
                     std::string_view suffix, std::string_view more_labels) {
  auto found = std::ranges::find(samples_, &metric, [](const auto& each) { return each.first; });
  std::string& text =
      (found != samples_.end() ? *found : samples_.emplace_back(&metric, "")).second;
  text.append(metric.name).append(suffix);
  if (!labels.empty()) text.append("{").append(labels).append(more_labels).append("}");
  std::array<char, 400> digits;
  text.append(" ").append(
      digits.data(),
      std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed).ptr) += '\n';
}

std::string Exposition::text() const {
  std::string all;
  for (const auto& [metric, samples] : samples_) {
    all +=
        fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", metric->name, metric->help, metric->type);
    all += samples;
  }
  return all;
}

}  // namespace gtime::serve
