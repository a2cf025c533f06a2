#include "names/shorten.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <string_view>

#include "names/shown_name.hpp"
#include "names/text.hpp"
#include "names/vocabulary.hpp"

namespace gtime {
namespace {

constexpr size_t kLongestPart = 23;
constexpr size_t kLongestWholeMark = 13;
constexpr int kMaxRounds = 8;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// One name, and the choice of which pieces of it to show.
class Abbreviation {
 public:
  explicit Abbreviation(ShownName name)
      : text_(std::move(name.text)),
        function_(name.function),
        functor_(name.functor),
        weight_(name.weight) {
    for (size_t at = 0; at < text_.size(); ++at) {
      if (!is_identifier_char(text_[at])) continue;
      if (words_.empty() || words_.back().end != at) words_.push_back({at, at});
      ++words_.back().end;
    }
    if (function_.empty() && !words_.empty()) function_ = words_.front();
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
    const auto show_parts = [&](Span word) { return std::ranges::all_of(parts_of(word), show); };
    const bool functor_leads = !functor_.empty() && weight_ == FunctorWeight::more;
    const Span lead = functor_leads ? functor_ : function_;
    if (!show(parts_of(lead).front())) return render({{lead.begin, lead.begin + width - 3}});
    for (const Span& mark : marks_) show(mark);
    if (!functor_leads && weight_ == FunctorWeight::equal) show_parts(functor_);
    if (!show_parts(lead)) return render(shown);
    if (!functor_.empty()) show(functor_);
    const auto number_type = std::ranges::find_if(
        words_, [&](Span word) { return word.begin > lead.begin && is_element_type(view(word)); });
    if (number_type != words_.end()) show(*number_type);
    if (!functor_leads) {
      for (const Span& word : words_) {
        if (word.begin > lead.begin && !show(word)) break;
      }
    } else if (const std::vector<Span> parts = parts_of(function_);
               !show(function_) && parts.size() > 2) {
      // "…elementwise_kernel" says more than "vectorized…", and a bare "…kernel" says nothing.
      show({parts[parts.size() - 2].begin, function_.end});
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
  Span function_;
  Span functor_;
  FunctorWeight weight_;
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
std::vector<ShownName> barest_forms(std::span<const std::string_view> symbols) {
  std::vector<NameDetail> details(symbols.size());
  std::vector<ShownName> forms;
  std::vector<std::string> texts;
  for (const std::string_view symbol : symbols)
    texts.push_back(forms.emplace_back(shown_name(symbol, {})).text);
  const auto add_where_it_helps = [&](const auto& more_of) {
    for (const auto& group : groups_of_equals(texts)) {
      std::vector<ShownName> longer;
      longer.reserve(group.size());
      for (const size_t i : group) longer.push_back(shown_name(symbols[i], more_of(details[i])));
      if (std::ranges::count(longer, longer.front().text, &ShownName::text) == std::ssize(longer))
        continue;
      for (size_t at = 0; at < group.size(); ++at) {
        const size_t i = group[at];
        details[i] = more_of(details[i]);
        forms[i] = std::move(longer[at]);
        texts[i] = forms[i].text;
      }
    }
  };
  add_where_it_helps([](NameDetail) { return NameDetail{.parameters = true}; });
  add_where_it_helps([](NameDetail) { return NameDetail{.namespaces = true}; });
  add_where_it_helps([](NameDetail) { return NameDetail{.parameters = true, .namespaces = true}; });
  add_where_it_helps([](NameDetail so_far) {
    return NameDetail{so_far.parameters, so_far.namespaces, true};
  });
  return forms;
}

}  // namespace

size_t columns_of(std::string_view utf8) {
  return static_cast<size_t>(
      std::ranges::count_if(utf8, [](char c) { return (c & 0xC0) != 0x80; }));
}

std::vector<std::string> shorten_names(std::span<const std::string_view> symbols, size_t width,
                                       std::span<const std::string_view> unshown) {
  std::vector<std::string_view> all(symbols.begin(), symbols.end());
  all.insert(all.end(), unshown.begin(), unshown.end());
  std::vector<Abbreviation> abbreviations;
  std::vector<std::string> shortened;
  for (ShownName& form : barest_forms(all)) {
    shortened.push_back(abbreviations.emplace_back(std::move(form)).fit(width));
  }
  for (int round = 0; round < kMaxRounds; ++round) {
    for (const auto& group : groups_of_equals(shortened)) {
      if (group.front() >= symbols.size()) continue;
      for (const size_t i : group) {
        abbreviations[i].set_apart_from(abbreviations[i == group[0] ? group[1] : group[0]]);
        shortened[i] = abbreviations[i].fit(width);
      }
    }
  }
  // The width may be too small, and static kernels of two source files can have the same name.
  shortened.resize(symbols.size());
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
