#pragma once

#include <regex.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace gtime {

// A pattern of --include, --exclude or --range. It matches a name as an unanchored regular
// expression or as text pasted from a report, ignoring case either way.
class NamePattern {
 public:
  // Throws BadSetting for unbalanced brackets, the only thing that makes a pattern bad.
  explicit NamePattern(std::string_view text);

  bool matches(const std::string& name) const;

 private:
  // Each side of a bar stands alone, so that pasted names can be joined with one.
  class Alternative {
   public:
    explicit Alternative(std::string_view text);
    bool matches(const std::string& name) const;

   private:
    std::vector<std::string> literal_pieces_;  // lower case; the text between its ellipses
    std::shared_ptr<regex_t> regex_;           // null if the text is no regular expression
  };

  std::vector<Alternative> alternatives_;
};

struct NameFilter {
  std::vector<NamePattern> include;
  std::vector<NamePattern> exclude;

  bool empty() const { return include.empty() && exclude.empty(); }
  // Tries the mangled name, the demangled name, and each form in which tables show it.
  bool admits(const std::string& mangled) const;
};

}  // namespace gtime
