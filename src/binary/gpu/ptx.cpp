#include <algorithm>

#include "binary/gpu/formats.hpp"
#include "names/text.hpp"

namespace gtime::binary {
namespace {

bool is_word_char(char c) { return is_identifier_char(c) || c == '.' || c == '$' || c == '%'; }

size_t end_of(std::string_view text, std::string_view closer, size_t from) {
  const size_t found = text.find(closer, from);
  return found == std::string_view::npos ? text.size() : found + closer.size();
}

// Takes the next word, quoted text or mark from `rest`, passing over space and comments.
std::string_view take_token(std::string_view& rest) {
  while (!rest.empty() &&
         (rest.front() <= ' ' || rest.starts_with("//") || rest.starts_with("/*"))) {
    rest.remove_prefix(rest.front() != '/' ? 1 : end_of(rest, rest[1] == '/' ? "\n" : "*/", 2));
  }
  const size_t word = std::ranges::find_if_not(rest, is_word_char) - rest.begin();
  const std::string_view token =
      rest.substr(0, rest.starts_with('"') ? end_of(rest, "\"", 1) : std::max<size_t>(word, 1));
  rest.remove_prefix(token.size());
  return token;
}

}  // namespace

void read_ptx(std::string_view text, const Architecture& architecture, GpuCode& code) {
  code.add_piece(architecture);
  // A declaration ends in a semicolon, and a definition has a body.
  std::string_view entry;
  while (!text.empty()) {
    const std::string_view token = take_token(text);
    if (token == ".entry") {
      entry = take_token(text);
    } else if (token == ".pragma") {
      text.remove_prefix(end_of(text, ";", 0));
    } else if (!entry.empty() && (token == "{" || token == ";")) {
      if (token == "{") code.add_kernel(entry, {architecture});
      entry = {};
    }
  }
}

}  // namespace gtime::binary
