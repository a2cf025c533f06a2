#include "names/shorten.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string_view>

#include "names/signature.hpp"

namespace gtime {
namespace {

// Kernels that only run a functor: the functor says what they do.
constexpr std::array<std::string_view, 9> kGenericKernels = {"elementwise_kernel",
                                                             "reduce_kernel",
                                                             "multi_tensor_apply_kernel",
                                                             "device_kernel",
                                                             "Kernel",
                                                             "Kernel2",
                                                             "kernel",
                                                             "static_kernel",
                                                             "_kernel_agent"};

// Words that surround a functor in those kernels' template arguments.
const std::set<std::string_view> kPlumbing = {"AUnaryFunctor",
                                              "Array",
                                              "BUnaryFunctor",
                                              "BinaryFunctor",
                                              "LoadWithCast",
                                              "LoadWithoutCast",
                                              "OffsetCalculator",
                                              "ReduceOp",
                                              "StoreWithCast",
                                              "StoreWithoutCast",
                                              "TensorIterator",
                                              "TensorIteratorBase",
                                              "TensorListMetadata",
                                              "TensorListScalarListMetadata",
                                              "FusedOptimizerTensorListMetadata",
                                              "TrivialOffsetCalculator",
                                              "array",
                                              "char",
                                              "const",
                                              "false",
                                              "func_wrapper_t",
                                              "gpu_kernel_impl",
                                              "gpu_kernel_impl_nocast",
                                              "lambda",
                                              "operator",
                                              "true",
                                              "unsigned",
                                              "void",
                                              "BinaryOpListAlphaFunctor",
                                              "BinaryOpScalarFunctor",
                                              "UnaryOpFunctor",
                                              "gpu_index_kernel",
                                              "enable_sm90_or_later"};

const std::set<std::string_view> kElementTypes = {"BFloat16", "Half",   "__half", "__nv_bfloat16",
                                                  "bool",     "double", "float",  "int",
                                                  "long",     "short",  "complex"};

constexpr size_t kLongestPart = 23;
constexpr size_t kLongestWholeMark = 13;
constexpr int kMaxRounds = 8;

struct Span {
  size_t begin = 0;
  size_t end = 0;
  bool operator==(const Span&) const = default;
};

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// One name, and the choice of which pieces of it to show.
class Abbreviation {
 public:
  explicit Abbreviation(std::string text) : text_(std::move(text)) {
    for (size_t at = 0; at < text_.size(); ++at) {
      if (!is_identifier_char(text_[at])) continue;
      if (words_.empty() || words_.back().end != at) words_.push_back({at, at});
      ++words_.back().end;
    }
  }

  std::string fit(size_t width) const {
    if (text_.size() <= width) return text_;
    if (words_.empty()) return render({{0, width - 1}});
    std::vector<Span> shown;
    const auto show = [&](Span span) {
      std::vector<Span> more = shown;
      more.insert(std::ranges::upper_bound(more, span.begin, {}, &Span::begin), span);
      if (columns_of(render(more)) > width) return false;
      shown = std::move(more);
      return true;
    };
    const Span function = function_name();
    const Span identity = functor(function);
    const std::vector<Span> identity_parts = parts_of(identity);
    if (!show(identity_parts.front()))
      return render({{identity.begin, identity.begin + width - 3}});
    for (const Span& mark : marks_) show(mark);
    if (!std::ranges::all_of(identity_parts, show)) return render(shown);
    for (const Span& word : words_) {
      if (word.begin > identity.begin && kElementTypes.contains(view(word))) {
        show(word);
        break;
      }
    }
    if (identity != function && !show(function)) {
      const std::vector<Span> parts = parts_of(function);
      // "…elementwise_kernel" says more than "vectorized…", and a bare "…kernel" says nothing.
      if (parts.size() > 2) show({parts[parts.size() - 2].begin, function.end});
    }
    if (identity == function) {
      for (const Span& word : words_) {
        if (word.begin > identity.begin && !show(word)) break;
      }
    }
    return render(shown);
  }

  // Makes fit() show something that `other` lacks.
  void set_apart_from(const Abbreviation& other) {
    const auto differs = std::ranges::mismatch(text_, other.text_).in1;
    const auto first_difference = static_cast<size_t>(differs - text_.begin());
    std::set<std::string_view> other_words;
    for (const Span& word : other.words_) other_words.insert(other.view(word));
    // A word of its own, such as a type, tells the reader more than a number that differs.
    for (const bool needs_own_word : {true, false}) {
      for (const Span& word : words_) {
        if (word.end < first_difference) continue;
        if (needs_own_word && (is_digit(text_[word.begin]) || other_words.contains(view(word)))) {
          continue;
        }
        if (mark(word, first_difference)) return;
      }
    }
  }

 private:
  std::string_view view(Span span) const {
    return std::string_view(text_).substr(span.begin, span.end - span.begin);
  }

  bool mark(Span word, size_t from) {
    const bool whole = word.end - word.begin <= kLongestWholeMark;
    for (const Span& part : whole ? std::vector{word} : parts_of(word)) {
      if (part.end < from || (part.end == from && part.end != word.end)) continue;
      if (std::ranges::find(marks_, part) != marks_.end()) continue;
      marks_.push_back(part);
      return true;
    }
    return false;
  }

  // The places where a long word can be cut: its underscores.
  std::vector<Span> parts_of(Span word) const {
    std::vector<Span> parts{{word.begin, word.begin}};
    for (size_t at = word.begin; at < word.end; ++at) {
      const size_t length = at - parts.back().begin;
      if (text_[at] == '_' && length > 0 && text_[at - 1] != '_' && at + 1 < word.end) {
        parts.push_back({at + 1, at + 1});
      } else if (length == kLongestPart) {
        parts.push_back({at, at + 1});
      } else {
        parts.back().end = at + 1;
      }
    }
    return parts;
  }

  Span function_name() const {
    const auto is_scope = [&](Span word) {
      const std::string_view rest = std::string_view(text_).substr(word.end);
      return rest.starts_with("::") || rest.starts_with(" namespace)") || rest.starts_with(")::");
    };
    const auto found = std::ranges::find_if_not(words_, is_scope);
    return found == words_.end() ? words_.front() : *found;
  }

  // What a generic kernel is known by; for any other, its own name.
  Span functor(Span function) const {
    const std::string_view name = view(function);
    const bool generic = name.find("elementwise_kernel") != std::string_view::npos ||
                         std::ranges::find(kGenericKernels, name) != kGenericKernels.end();
    if (!generic) return function;
    for (const Span& word : words_) {
      if (word.begin > function.begin && !is_digit(text_[word.begin]) &&
          !kPlumbing.contains(view(word)) && !kElementTypes.contains(view(word)) &&
          !std::string_view(text_).substr(word.end).starts_with("::")) {
        return word;
      }
    }
    return function;
  }

  std::string render(const std::vector<Span>& spans) const {
    std::string out;
    size_t done = 0;
    const auto skip_to = [&](size_t next) {
      const std::string_view gap = view({done, next});
      if (gap.size() <= 1 || (gap.size() <= 3 && std::ranges::none_of(gap, is_identifier_char))) {
        out += gap;
        return;
      }
      if (done > 0 && (gap.front() == '<' || gap.front() == '>')) out += gap.front();
      out += kEllipsis;
    };
    for (const Span& span : spans) {
      if (span.end <= done) continue;
      if (span.begin > done) skip_to(span.begin);
      out += view({std::max(done, span.begin), span.end});
      done = span.end;
    }
    skip_to(text_.size());
    const bool left_open = std::ranges::count(out, '<') > std::ranges::count(out, '>');
    if (left_open && out.ends_with(kEllipsis) && text_.ends_with('>')) out += '>';
    return out;
  }

  std::string text_;
  std::vector<Span> words_;
  std::vector<Span> marks_;
};

std::vector<std::vector<size_t>> groups_of_equals(const std::vector<std::string>& texts) {
  std::map<std::string_view, std::vector<size_t>> by_text;
  for (size_t i = 0; i < texts.size(); ++i) by_text[texts[i]].push_back(i);
  std::vector<std::vector<size_t>> groups;
  for (auto& [text, members] : by_text) {
    if (members.size() > 1) groups.push_back(std::move(members));
  }
  return groups;
}

// Each name in the barest form that no other shares.
std::vector<std::string> barest_forms(std::span<const std::string> names) {
  const auto form = [](std::string_view name, int detail) {
    name = without_return_type(name);
    if (detail % 2 == 0) name = without_parameters(name);
    return detail < 2 ? without_namespaces(name) : std::string(name);
  };
  std::vector<std::string> forms;
  for (const std::string& name : names) forms.push_back(form(name, 0));
  for (int detail = 1; detail <= 3; ++detail) {
    for (const auto& group : groups_of_equals(forms)) {
      const auto differs = [&](size_t i) {
        return form(names[i], detail) != form(names[group.front()], detail);
      };
      if (std::ranges::none_of(group, differs)) continue;
      for (const size_t i : group) forms[i] = form(names[i], detail);
    }
  }
  return forms;
}

}  // namespace

size_t columns_of(std::string_view utf8) {
  return static_cast<size_t>(
      std::ranges::count_if(utf8, [](char c) { return (c & 0xC0) != 0x80; }));
}

std::vector<std::string> shorten_names(std::span<const std::string> names, size_t width,
                                       std::span<const std::string> unshown) {
  std::vector<std::string> all(names.begin(), names.end());
  all.insert(all.end(), unshown.begin(), unshown.end());
  std::vector<Abbreviation> abbreviations;
  std::vector<std::string> shortened;
  for (std::string& form : barest_forms(all)) {
    shortened.push_back(abbreviations.emplace_back(std::move(form)).fit(width));
  }
  for (int round = 0; round < kMaxRounds; ++round) {
    for (const auto& group : groups_of_equals(shortened)) {
      if (group.front() >= names.size()) continue;
      for (const size_t i : group) {
        abbreviations[i].set_apart_from(abbreviations[i == group[0] ? group[1] : group[0]]);
        shortened[i] = abbreviations[i].fit(width);
      }
    }
  }
  // The width may be too small, and static kernels of two source files can have the same name.
  shortened.resize(names.size());
  int number = 0;
  for (const auto& group : groups_of_equals(shortened)) {
    for (const size_t i : group) {
      const std::string suffix = fmt::format("{}{}", kNumberMark, ++number);
      shortened[i] = abbreviations[i].fit(width - suffix.size()) + suffix;
    }
  }
  return shortened;
}

}  // namespace gtime
