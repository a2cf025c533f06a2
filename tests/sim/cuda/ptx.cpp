#include "ptx.h"

#include <algorithm>

#include "failure.h"

namespace gtime::sim {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kSpace = " \t\r\n";

bool contains(std::string_view text, std::string_view part) { return text.find(part) != kNone; }

void skip_space(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
}

// Removes and returns the text before a position, which must exist.
std::string_view take(std::string_view& text, size_t end) {
  require(end != kNone, CUDA_ERROR_INVALID_PTX);
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(end);
  return taken;
}

std::string without_comments_and_strings(std::string_view text) {
  std::string code;
  while (!text.empty()) {
    if (text.starts_with("//")) {
      take(text, std::min(text.find('\n'), text.size()));
    } else if (text.starts_with("/*")) {
      take(text, text.find("*/", 2));
      text.remove_prefix(2);
      code += ' ';
    } else if (text.front() == '"') {
      take(text, text.find('"', 1));
      text.remove_prefix(1);
    } else {
      code += take(text, 1);
    }
  }
  return code;
}

size_t closing_brace(std::string_view text) {
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '{') ++depth;
    if (text[at] == '}' && --depth == 0) return at;
  }
  return kNone;
}

bool is_64_bit_integer(std::string_view parameter) {
  return !contains(parameter, "[") && (contains(parameter, ".u64") || contains(parameter, ".s64") ||
                                       contains(parameter, ".b64"));
}

}  // namespace

std::vector<KernelCode> parse_ptx(std::string_view text) {
  require(contains(text, ".version"), CUDA_ERROR_INVALID_IMAGE);
  constexpr std::string_view kEntry = ".entry";
  const std::string code = without_comments_and_strings(text);
  std::vector<KernelCode> kernels;
  for (std::string_view rest = code; contains(rest, kEntry);) {
    rest.remove_prefix(rest.find(kEntry) + kEntry.size());
    skip_space(rest);
    KernelCode kernel{.name = std::string(take(rest, rest.find_first_of(" \t\r\n({;")))};
    require(!kernel.name.empty(), CUDA_ERROR_INVALID_PTX);
    skip_space(rest);
    if (rest.starts_with('(')) {
      const std::string_view parameters = take(rest, rest.find(')'));
      kernel.has_parameters = contains(parameters, ".param");
      kernel.takes_duration = is_64_bit_integer(parameters.substr(0, parameters.find(',')));
    }
    const std::string_view directives = take(rest, rest.find_first_of("{;"));
    if (rest.starts_with(';') && !contains(directives, ".pragma")) continue;  // a declaration
    kernel.traps = contains(take(rest, closing_brace(rest)), "trap;");
    kernels.push_back(std::move(kernel));
  }
  return kernels;
}

}  // namespace gtime::sim
