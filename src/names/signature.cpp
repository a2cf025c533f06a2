#include "names/signature.hpp"

namespace gtime {

bool is_identifier_char(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

std::string without_namespaces(std::string_view name) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)";
  std::string plain;
  for (size_t at = 0; at < name.size();) {
    size_t end = at;
    if (name.substr(at).starts_with(kAnonymous)) end += kAnonymous.size();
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

}  // namespace gtime
