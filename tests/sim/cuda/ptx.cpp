#include "ptx.h"

#include <algorithm>
#include <charconv>

#include "controls.h"
#include "failure.h"
#include "mix.h"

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

// The first number that directly follows the prefix, or the fallback.
size_t number_after(std::string_view text, std::string_view prefix, size_t fallback) {
  for (size_t at = text.find(prefix); at != kNone; at = text.find(prefix, at + 1)) {
    size_t number = 0;
    std::from_chars(text.data() + at + prefix.size(), text.data() + text.size(), number);
    if (number > 0) return number;
  }
  return fallback;
}

// Reads a list such as ".param .u64 a, .param .align 8 .b8 b[24]".
std::vector<KernelParameter> lay_out(std::string_view list) {
  std::vector<KernelParameter> parameters;
  for (size_t end = 0; contains(list, ".param");) {
    const std::string_view text = take(list, std::min(list.find(',', 1), list.size()));
    size_t bits = 8;
    for (const char* kind : {".u", ".s", ".b", ".f"}) bits = number_after(text, kind, bits);
    const size_t element_bytes = (bits + 7) / 8;
    // A pointer's alignment is that of what it points to.
    const size_t alignment =
        contains(text, ".ptr") ? element_bytes : number_after(text, ".align ", element_bytes);
    const size_t offset = (end + alignment - 1) / alignment * alignment;
    parameters.push_back({offset, element_bytes * number_after(text, "[", 1)});
    end = offset + parameters.back().bytes;
  }
  return parameters;
}

bool is_second_64_bit_integer(std::string_view list) {
  const size_t comma = list.find(',');
  if (comma == kNone) return false;
  list.remove_prefix(comma + 1);
  return is_64_bit_integer(list.substr(0, list.find(',')));
}

KernelRole role_of(const KernelCode& kernel) {
  if (!kernel.takes_duration) return KernelRole::kOrdinary;
  if (kernel.name == "gtime_stamp") return KernelRole::kStamp;
  if (kernel.name == "gtime_stamp_node") return KernelRole::kStampNode;
  return kernel.name == "gtime_gate" ? KernelRole::kGate : KernelRole::kOrdinary;
}

}  // namespace

std::vector<KernelCode> parse_ptx(std::string_view text) {
  require(contains(text, ".version"), CUDA_ERROR_INVALID_IMAGE);
  constexpr std::string_view kEntry = ".entry";
  const std::string code = without_comments_and_strings(text);
  require(number_after(code, ".target sm_", 0) <= controls().compute_capability,
          CUDA_ERROR_INVALID_PTX);
  std::vector<KernelCode> kernels;
  for (std::string_view rest = code; contains(rest, kEntry);) {
    rest.remove_prefix(rest.find(kEntry) + kEntry.size());
    skip_space(rest);
    KernelCode kernel{.name = std::string(take(rest, rest.find_first_of(" \t\r\n({;")))};
    require(!kernel.name.empty(), CUDA_ERROR_INVALID_PTX);
    skip_space(rest);
    if (rest.starts_with('(')) {
      const std::string_view parameters = take(rest, rest.find(')'));
      kernel.parameters = lay_out(parameters);
      kernel.takes_duration = is_64_bit_integer(parameters.substr(0, parameters.find(',')));
      kernel.takes_prologue = is_second_64_bit_integer(parameters);
    }
    const std::string_view directives = take(rest, rest.find_first_of("{;"));
    if (rest.starts_with(';') && !contains(directives, ".pragma")) continue;  // a declaration
    const std::string_view body = take(rest, closing_brace(rest));
    kernel.takes_prologue = kernel.takes_prologue && contains(body, "griddepcontrol.wait");
    kernel.role = role_of(kernel);
    kernel.traps = contains(body, "trap;");
    kernel.mixes = kernel.parameters.size() == 4 && contains(body, kMixMarker);
    kernels.push_back(std::move(kernel));
  }
  return kernels;
}

}  // namespace gtime::sim
