#include "names/name_printer.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <stdexcept>

#include "names/text.hpp"

namespace gtime {
namespace {

using Scopes = NameStyle::Scopes;

// Back references let a short name expand exponentially.
constexpr size_t kMaxPrintedBytes = size_t{256} << 10;
constexpr size_t kMaxPrintedNodes = size_t{1} << 20;

// Inline namespaces such as THRUST_300001_SM_900_NS, CUB_200500_900_NS, _V1, __4 and __cxx11.
bool is_version_namespace(std::string_view name) {
  const auto has_number_after = [&](std::string_view start) {
    return name.starts_with(start) && name.find_first_of(kDigits) == start.size();
  };
  constexpr auto kStarts = std::to_array<std::string_view>(
      {"THRUST_", "CUB_", "ROCPRIM_", "HIPCUB_", "_V", "_V_", "__", "__cxx"});
  return std::ranges::any_of(kStarts, has_number_after);
}

class Printer : public itanium::OutputBuffer {
 public:
  Printer(const NameStyle& style, const std::vector<const Node*>& find)
      : style_(style), find_(find), places_(find.size()) {}
  Printer(const Printer&) = delete;
  Printer& operator=(const Printer&) = delete;
  ~Printer() override { std::free(getBuffer()); }

  PrintedName print(const NameTree& tree) {
    const Node& root = *tree.root();
    if (style_.return_type) {
      root.print(*this);
    } else {
      tree.name().print(*this);
      if (style_.parameters) print_parameters(root);
    }
    if (style_.tags && !tree.suffix().empty()) *this << " [clone " << tree.suffix() << ']';
    return {std::string(*this), places_};
  }

  void printLeft(const Node& node) override {
    const itanium::ScopedOverride<int> deeper(depth_, depth_ + 1);
    if (depth_ > kMaxNameDepth || ++nodes_ > kMaxPrintedNodes ||
        getCurrentPosition() > kMaxPrintedBytes) {
      throw std::length_error("demangled name");
    }
    const size_t begin = getCurrentPosition();
    print_node(node);
    for (size_t i = 0; i < find_.size(); ++i) {
      if (find_[i] == &node && places_[i].empty()) places_[i] = {begin, getCurrentPosition()};
    }
  }

 private:
  void print_node(const Node& node) {
    switch (node.getKind()) {
      case Node::KNameType:
        return print_identifier(node);
      case Node::KNestedName:
        return print_nested(static_cast<const itanium::NestedName&>(node));
      case Node::KLocalName:
        return print_local(static_cast<const itanium::LocalName&>(node));
      case Node::KTemplateArgs:
        return print_template_arguments(node);
      case Node::KClosureTypeName:
        return print_lambda(static_cast<const itanium::ClosureTypeName&>(node));
      case Node::KUnnamedTypeName:
        *this += "{unnamed type";
        return print_number(
            std::get<0>(fields_of<itanium::UnnamedTypeName, std::string_view>(node)));
      case Node::KAbiTagAttr:
        if (style_.tags) return OutputBuffer::printLeft(node);
        return printLeft(*static_cast<const itanium::AbiTagAttr&>(node).Base);
      case Node::KPrefixExpr:
        return print_prefixed(node);
      case Node::KBinaryExpr:
        return print_binary(node);
      case Node::KSpecialSubstitution:
        if (style_.scopes != Scopes::none) return OutputBuffer::printLeft(node);
        *this += node.getBaseName();
        return;
      default:
        return OutputBuffer::printLeft(node);
    }
  }

  void print_identifier(const Node& node) {
    const std::string_view name = identifier_of(node);
    const bool hides_hash = style_.scopes == Scopes::unhashed && is_anonymous_namespace(node);
    *this += hides_hash                 ? "(anonymous namespace)"
             : name == "std::nullptr_t" ? "decltype(nullptr)"
                                        : name;
  }

  void print_nested(const itanium::NestedName& name) {
    const size_t begin = getCurrentPosition();
    // An operator is known by its class.
    if (style_.scopes == Scopes::none && is_operator(last_part_of(*name.Name))) {
      name.Qual->print(*this);
    } else {
      print_scope(*name.Qual);
    }
    if (getCurrentPosition() > begin) *this += "::";
    name.Name->print(*this);
  }

  void print_scope(const Node& scope) {
    const Node* kept = &scope;
    while (kept->getKind() == Node::KNestedName) {
      const auto& nested = static_cast<const itanium::NestedName&>(*kept);
      if (!is_left_out(*nested.Name)) break;
      kept = nested.Qual;
    }
    if (!is_left_out(*kept)) kept->print(*this);
  }

  bool is_left_out(const Node& scope) const {
    const std::string_view name = identifier_of(scope);
    switch (style_.scopes) {
      case Scopes::none:
        return !name.empty() && !is_lambda(scope);
      case Scopes::named:
        return is_anonymous_namespace(scope);
      case Scopes::unversioned:
        return is_anonymous_namespace(scope) || is_version_namespace(name);
      default:
        return false;
    }
  }

  void print_local(const itanium::LocalName& name) {
    const Node& entity = last_part_of(*name.Entity);
    if (style_.scopes != Scopes::none || identifier_of(entity).empty() || is_lambda(entity) ||
        is_operator(entity)) {
      name_of_function(*name.Encoding).print(*this);
      if (style_.arguments) print_parameters(*name.Encoding);
      *this += "::";
    }
    name.Entity->print(*this);
  }

  void print_parameters(const Node& node) {
    if (node.getKind() != Node::KFunctionEncoding) return;
    const auto& function = static_cast<const itanium::FunctionEncoding&>(node);
    // Without the return type, of which a part can follow the parameters.
    printRight(itanium::FunctionEncoding(nullptr, function.getName(), function.getParams(), nullptr,
                                         nullptr, function.getCVQuals(), function.getRefQual()));
  }

  void print_prefixed(const Node& node) {
    const auto [sign, operand, precedence] =
        fields_of<itanium::PrefixExpr, std::string_view, const Node*, Node::Prec>(node);
    *this += sign;
    // GNU gives the address of a function in a scope by its name alone.
    const Node& name = name_of_function(*operand);
    print_operand(name.getKind() == Node::KNestedName ? name : *operand);
  }

  void print_binary(const Node& node) {
    const auto [left, sign, right, precedence] =
        fields_of<itanium::BinaryExpr, const Node*, std::string_view, const Node*, Node::Prec>(
            node);
    if (sign == ">") printOpen();
    print_operand(*left);
    *this += sign;
    print_operand(*right);
    if (sign == ">") printClose();
  }

  void print_operand(const Node& node) {
    constexpr std::array kBare = {Node::KNameType, Node::KNestedName, Node::KQualifiedName};
    const bool is_bare = std::ranges::count(kBare, node.getKind()) > 0;
    if (!is_bare) printOpen();
    node.print(*this);
    if (!is_bare) printClose();
  }

  void print_template_arguments(const Node& node) {
    if (!style_.arguments) return;
    if (!empty() && back() == '<') *this += ' ';
    OutputBuffer::printLeft(node);
    const auto [arguments, constraint] =
        fields_of<itanium::TemplateArgs, itanium::NodeArray, const Node*>(node);
    // GNU leaves the space out behind an empty pack.
    if (std::string_view(*this).ends_with(">>") && !ends_with_empty_pack(arguments))
      insert(getCurrentPosition() - 1, " ", 1);
  }

  static bool ends_with_empty_pack(itanium::NodeArray arguments) {
    if (arguments.empty()) return false;
    const Node& last = *arguments[arguments.size() - 1];
    return last.getKind() == Node::KTemplateArgumentPack &&
           static_cast<const itanium::TemplateArgumentPack&>(last).getElements().empty();
  }

  void print_lambda(const itanium::ClosureTypeName& lambda) {
    *this += "{lambda";
    if (style_.arguments) lambda.printDeclarator(*this);
    lambda.match([&](auto, auto, auto, auto, std::string_view count) { print_number(count); });
  }

  // The first has no number in a mangled name, and the second has 0.
  void print_number(std::string_view mangled) {
    unsigned number = 0;
    std::from_chars(mangled.data(), mangled.data() + mangled.size(), number);
    *this << '#' << (mangled.empty() ? 1 : number + 2) << '}';
  }

  const NameStyle& style_;
  const std::vector<const Node*>& find_;
  std::vector<Span> places_;
  int depth_ = 0;
  size_t nodes_ = 0;
};

}  // namespace

std::optional<PrintedName> print_name(const NameTree& tree, const NameStyle& style,
                                      const std::vector<const Node*>& find) {
  if (tree.root() == nullptr) return std::nullopt;
  try {
    return Printer(style, find).print(tree);
  } catch (const std::length_error&) {
    return std::nullopt;
  }
}

}  // namespace gtime
