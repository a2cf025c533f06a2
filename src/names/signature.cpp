#include "names/signature.hpp"

#include <algorithm>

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

bool is_identifier_char(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

std::string without_namespaces(std::string_view name) {
  std::string plain;
  for (size_t at = 0; at < name.size();) {
    size_t end = at;
    if (name.substr(at).starts_with(kAnonymousNamespace)) end += kAnonymousNamespace.size();
    while (end < name.size() && is_identifier_char(name[end])) ++end;
    const std::string_view word = name.substr(at, end - at);
    // In "f() const::{lambda()#1}" the word before the colons is no scope.
    if (!word.empty() && word != "const" && name.substr(end).starts_with("::")) {
      at = end + 2;
    } else {
      plain += word.empty() ? name.substr(at, 1) : word;
      at = word.empty() ? at + 1 : end;
    }
  }
  return plain;
}

std::string_view without_return_type(std::string_view name) {
  // Only templates have one in their name. A kernel's is void, though it may be spelt as
  // std::enable_if<...>::type, so it ends at the last space outside all brackets.
  if (!name.ends_with(')')) return name;
  size_t start = 0;
  int depth = 0;
  for (size_t at = 0; at < name.size(); ++at) {
    const char c = name[at];
    if (c == '<' || c == '(') ++depth;
    if (c == '>' || c == ')') --depth;
    if (c == ' ' && depth == 0) start = at + 1;
  }
  return depth == 0 || !name.starts_with("void ") ? name.substr(start) : name.substr(5);
}

std::string_view without_parameters(std::string_view name) {
  if (!name.ends_with(')')) return name;
  int depth = 0;
  for (size_t at = name.size(); at-- > 1;) {
    if (name[at] == ')') ++depth;
    if (name[at] == '(' && --depth == 0) return name.substr(0, at);
  }
  return name;
}

std::string plain_name(std::string_view function) {
  constexpr std::string_view kAnonymousScope = "(anonymous namespace)::";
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
    } else if (function.starts_with(kAnonymousScope)) {
      length = kAnonymousScope.size();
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
