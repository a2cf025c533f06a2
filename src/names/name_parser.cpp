#include "names/name_parser.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <string>

#include "names/text.hpp"

// The one function that the demangler's header leaves to LLVM's library, which therefore need not
// be there for each architecture. It skips "_N" or "__NN_", which numbers local names that are
// alike.
const char* llvm::itanium_demangle::parse_discriminator(const char* first, const char* last) {
  const std::string_view text(first, last);
  const bool is_long = text.starts_with("__");
  const size_t digits_end = text.find_first_not_of(gtime::kDigits, is_long ? 2 : 1);
  if (!text.starts_with('_') || text.size() == 1 || digits_end == (is_long ? 2 : 1)) return first;
  if (!is_long) return first + 2;
  return digits_end != text.npos && text[digits_end] == '_' ? first + digits_end + 1 : first;
}

namespace gtime {
namespace {

constexpr size_t kMaxParsedRules = size_t{1} << 18;

// LLVM parses what is within a pack or a template template parameter without going through the
// derived class, where its depth would be counted.
int count_nesting_declarations(std::string_view text) {
  int count = 0;
  for (size_t i = 1; i < text.size(); ++i)
    count += text[i - 1] == 'T' && (text[i] == 'p' || text[i] == 't') ? 1 : 0;
  return count;
}

// LLVM names the methods of this class and the next.
struct NodeAllocator {
  std::pmr::memory_resource* memory = nullptr;

  template <class Type, class... Arguments>
  Type* makeNode(Arguments&&... arguments) {
    return new (memory->allocate(sizeof(Type), alignof(Type)))
        Type(std::forward<Arguments>(arguments)...);
  }
  void* allocateNodeArray(size_t count) {
    return memory->allocate(std::max<size_t>(1, count) * sizeof(void*), alignof(void*));
  }
};

class Parser : public itanium::AbstractManglingParser<Parser, NodeAllocator> {
  using Base = itanium::AbstractManglingParser<Parser, NodeAllocator>;

 public:
  Parser(std::string_view text, std::pmr::memory_resource& memory)
      : Base(text.data(), text.data() + text.size()),
        may_nest_declarations_too_deeply_(count_nesting_declarations(text) > kMaxNameDepth) {
    ASTAllocator.memory = &memory;
  }

  // Where a dollar sign stood in place of a type.
  const char* dollar() const { return dollar_; }

  Node* parseType() {
    if (look() == '$') dollar_ = First;
    const char* begin = First;
    const size_t parameters_before = scope_.parameters_read;
    const size_t types_before = Subs.size();
    Node* type = limited([&] { return Base::parseType(); });
    if (scope_.parameters_read != parameters_before && Subs.size() > types_before)
      dependent_[Subs.size() - 1] = {type, {begin, First}, scope_.id};
    return type;
  }

  Node* parseTemplateParam() {
    const char* begin = First;
    Node* argument = Base::parseTemplateParam();
    if (argument == nullptr) return nullptr;
    if (argument->getKind() == Node::KNameType && argument->getBaseName() == "auto")
      argument = numbered_auto({begin, First});
    ++scope_.parameters_read;
    dependent_[Subs.size()] = {argument, {begin, First}, scope_.id};
    return argument;
  }

  // A back reference to "the first template parameter" means that of the function in which the
  // reference stands. LLVM takes that of the function in which it was first written, which is
  // wrong in a kernel whose lambda comes from another template. So it is read again.
  Node* parseSubstitution() {
    const char* begin = First;
    Node* type = Base::parseSubstitution();
    if (type == nullptr) return nullptr;
    const auto found = dependent_.find(index_of({begin, First}));
    if (found == dependent_.end() || found->second.type != type) return type;
    ++scope_.parameters_read;
    if (found->second.scope == scope_.id) return type;
    const std::string_view text = found->second.text;
    const itanium::ScopedOverride<const char*> first(First, text.data());
    const itanium::ScopedOverride<const char*> last(Last, text.data() + text.size());
    const size_t types = Subs.size();
    const size_t names = Names.size();
    Node* reread = parseType();
    Subs.shrinkToSize(std::min(types, Subs.size()));
    Names.shrinkToSize(names);
    dependent_.erase(dependent_.lower_bound(types), dependent_.end());
    return reread != nullptr ? reread : type;
  }

  Node* parseEncoding(bool with_parameters = true) {
    const itanium::ScopedOverride<Scope> own(scope_, {++scopes_});
    return limited([&] { return Base::parseEncoding(with_parameters); });
  }
  Node* parseUnnamedTypeName(NameState* state) {
    const itanium::ScopedOverride<Scope> own(scope_, {++scopes_});
    return Base::parseUnnamedTypeName(state);
  }

  // With those above, these break every cycle of the grammar.
  Node* parseName(NameState* state = nullptr) {
    return limited([&] { return Base::parseName(state); });
  }
  Node* parseExpr() {
    return limited([&] { return Base::parseExpr(); });
  }
  Node* parseBracedExpr() {
    return limited([&] { return Base::parseBracedExpr(); });
  }
  Node* parseTemplateArg() {
    return limited([&] { return Base::parseTemplateArg(); });
  }
  Node* parseQualifiedType() {
    return limited([&] { return Base::parseQualifiedType(); });
  }
  Node* parseTemplateParamDecl(TemplateParamList* list) {
    if (may_nest_declarations_too_deeply_) return nullptr;
    return limited([&] { return Base::parseTemplateParamDecl(list); });
  }

 private:
  // A function or a lambda, which has template parameters of its own.
  struct Scope {
    size_t id = 0;
    size_t parameters_read = 0;
  };
  // A type that holds a template parameter.
  struct DependentType {
    const Node* type = nullptr;
    std::string_view text;
    size_t scope = 0;
  };

  // "S_" and "T_" are the first, and "S0_" and "T0_" the second. Anything else gives npos.
  static size_t index_of(std::string_view reference) {
    size_t number = 0;
    const char* end = std::from_chars(&reference[1], &reference.back(), number,
                                      reference.front() == 'S' ? 36 : 10)
                          .ptr;
    return *end != '_' ? reference.npos : reference.size() == 2 ? 0 : number + 1;
  }

  // GNU numbers the parameters of a generic lambda.
  Node* numbered_auto(std::string_view reference) {
    const size_t index = index_of(reference);
    const std::string name = index == reference.npos ? "auto" : "auto:" + std::to_string(index + 1);
    auto* kept = static_cast<char*>(ASTAllocator.memory->allocate(name.size(), 1));
    return make<itanium::NameType>(std::string_view(kept, name.copy(kept, name.size())));
  }

  template <class Rule>
  Node* limited(const Rule& rule) {
    if (depth_ == kMaxNameDepth || ++rules_ > kMaxParsedRules) return nullptr;
    const itanium::ScopedOverride<int> deeper(depth_, depth_ + 1);
    return rule();
  }

  const bool may_nest_declarations_too_deeply_;
  const char* dollar_ = nullptr;
  std::map<size_t, DependentType> dependent_;  // by their places in Subs
  Scope scope_;
  size_t scopes_ = 0;
  int depth_ = 0;
  size_t rules_ = 0;
};

}  // namespace

ParsedName parse_encoding(std::string_view text, std::pmr::memory_resource& memory) {
  Parser parser(text, memory);
  const Node* root = parser.parseEncoding();
  if (root != nullptr || parser.dollar() == nullptr)
    return {root, text.substr(parser.First - text.data())};
  // It stops at a dot or an underscore, but takes a dollar sign for one more parameter.
  Parser shorter({text.data(), parser.dollar()}, memory);
  root = shorter.parseEncoding();
  return {root, text.substr(shorter.First - text.data())};
}

}  // namespace gtime
