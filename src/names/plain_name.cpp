#include "names/plain_name.hpp"

#include <algorithm>

#include "names/signature.hpp"

namespace gtime {
namespace {

// The length of the bracketed text with which `text` starts.
size_t group_length(std::string_view text) {
  int rounds = 0;
  int angles = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '(' || c == '[') ++rounds;
    if (c == ')' || c == ']') --rounds;
    // An expression stands in round brackets, or its operands do: "(a>b)", "(a)<(b)".
    const bool compares = at > 0 && (text[at - 1] == ')' || text[at - 1] == '<');
    if (rounds == 0 && c == '<' && !compares) ++angles;
    if (rounds == 0 && c == '>') --angles;
    if (rounds == 0 && angles == 0) return at + 1;
  }
  return text.size();
}

// The length of what follows the word "operator" in its name: "()", "<<", " bool".
size_t operator_length(std::string_view text) {
  if (text.starts_with("()") || text.starts_with("[]")) return 2;
  const size_t end =
      text.starts_with(' ') ? text.find_first_of("(<") : text.find_first_not_of("+-*/%^&|~!=<>,");
  return std::min(end, text.size());
}

}  // namespace

std::string plain_name(std::string_view function) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  std::string plain;
  bool follows_return_type = false;
  for (size_t length = 0; !function.empty(); function.remove_prefix(length)) {
    length = std::ranges::find_if_not(function, is_identifier_char) - function.begin();
    const std::string_view word = function.substr(0, length);
    if (word == "const" || word == "volatile") {
      follows_return_type = false;
    } else if (!word.empty()) {
      if (word == "operator") length += operator_length(function.substr(length));
      if (follows_return_type) plain.clear();
      follows_return_type = false;
      plain += function.substr(0, length);
    } else if (function.starts_with(kAnonymous)) {
      length = kAnonymous.size();
    } else if (const char c = function.front(); c == '(' || c == '<' || c == '[') {
      length = group_length(function);
    } else {
      length = 1;
      follows_return_type = c == ' ';
      if (c != ' ' && c != '&') plain += c;
    }
  }
  return plain;
}

}  // namespace gtime
