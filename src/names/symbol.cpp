#include "names/symbol.hpp"

#include <array>
#include <charconv>
#include <cstdint>

#include "names/text.hpp"

namespace gtime {
namespace {

// How a compiler names the kernel of an offloaded region. # stands for a number, and in a prefix
// that is hexadecimal.
struct RegionForm {
  std::string_view prefix;
  std::string_view region;
};
constexpr auto kRegionForms = std::to_array<RegionForm>({
    {"__omp_offloading_#_#_", "_l#"},  // Clang and Flang: the file's device and inode
    {"__omp_offloading_#_#_", "_l#_#"},
    {"nvkernel_", "_F#L#_#"},  // NVIDIA's HPC compilers
    {"", "_#_gpu"},
    {"", "_#_gpu__red"},
    {"", "$_omp_fn$#"},  // GCC
    {"", "._omp_fn.#"},
    {"", "$ck_L#_#"},  // Cray
});

// The length of the form's match at the start of `text`, or npos.
size_t match_at_start(std::string_view text, std::string_view form) {
  size_t at = 0;
  for (const char c : form) {
    const size_t end =
        c == '#' ? text.find_first_not_of(kHexDigits, at) : at + text.substr(at).starts_with(c);
    if (end == at || end == text.npos) return text.npos;
    at = end;
  }
  return at;
}

// Where the form's match at the end of `text` starts, or npos.
size_t match_at_end(std::string_view text, std::string_view form) {
  for (; !form.empty(); form.remove_suffix(1)) {
    const size_t rest = form.back() == '#' ? text.find_last_not_of(kDigits) + 1
                                           : text.size() - text.ends_with(form.back());
    if (rest == text.size()) return text.npos;
    text = text.substr(0, rest);
  }
  return text.size();
}

// With separate compilation, nvcc puts "__nv_static_N_", N characters that stand for the file, and
// "_" before the name of a static kernel.
size_t length_of_file_prefix(std::string_view symbol) {
  constexpr std::string_view kStart = "__nv_static_";
  if (!symbol.starts_with(kStart)) return 0;
  uint16_t file_length = 0;
  const char* number_end =
      std::from_chars(symbol.data() + kStart.size(), symbol.data() + symbol.size(), file_length)
          .ptr;
  const size_t length = number_end - symbol.data() + file_length + 2;
  return length < symbol.size() ? length : 0;
}

}  // namespace

Symbol split_symbol(std::string_view symbol) {
  for (const RegionForm& form : kRegionForms) {
    const size_t begin = match_at_start(symbol, form.prefix);
    const size_t end = match_at_end(symbol, form.region);
    if (begin < end && end != symbol.npos)
      return {symbol.substr(0, begin), symbol.substr(begin, end - begin), symbol.substr(end)};
  }
  const size_t begin = length_of_file_prefix(symbol);
  return {symbol.substr(0, begin), symbol.substr(begin)};
}

}  // namespace gtime
