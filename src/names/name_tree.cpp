#include "names/name_tree.hpp"

#include "names/text.hpp"

namespace gtime {

NameTree::NameTree(std::string_view mangled) {
  if (!mangled.starts_with("_Z")) return;
  const auto [root, rest] = parse_encoding(mangled.substr(2), nodes_);
  if (root == nullptr || (!rest.empty() && rest.find_first_of("._$") != 0)) return;
  root_ = root;
  suffix_ = rest;
}

const Node& NameTree::name() const {
  if (root_->getKind() == Node::KSpecialName) {
    const auto [what, type] =
        fields_of<itanium::SpecialName, std::string_view, const Node*>(*root_);
    if (what.starts_with("typeinfo name")) return *type;
  }
  return name_of_function(*root_);
}

std::string_view identifier_of(const Node& node) {
  return node.getKind() == Node::KNameType ? node.getBaseName() : "";
}

bool is_lambda(const Node& node) {
  // Clang numbers those that no other file can name.
  return node.getKind() == Node::KClosureTypeName || identifier_of(node).starts_with("$_");
}

bool is_operator(const Node& node) {
  constexpr std::string_view kWord = "operator";
  const std::string_view name = identifier_of(node);
  return node.getKind() == Node::KConversionOperatorType ||
         (name.starts_with(kWord) && name != kWord && !is_identifier_char(name[kWord.size()]));
}

bool is_anonymous_namespace(const Node& node) {
  const std::string_view name = identifier_of(node);
  // nvcc's has a hash of the file and of the compilation.
  return name == "(anonymous namespace)" || name.starts_with("_INTERNAL_");
}

const Node& last_part_of(const Node& name) {
  for (const Node* part = &name;;) {
    switch (part->getKind()) {
      case Node::KNestedName:
        part = static_cast<const itanium::NestedName*>(part)->Name;
        break;
      case Node::KLocalName:
        part = static_cast<const itanium::LocalName*>(part)->Entity;
        break;
      case Node::KNameWithTemplateArgs:
        part = static_cast<const itanium::NameWithTemplateArgs*>(part)->Name;
        break;
      case Node::KAbiTagAttr:
        part = static_cast<const itanium::AbiTagAttr*>(part)->Base;
        break;
      default:
        return *part;
    }
  }
}

const Node& name_of_function(const Node& function) {
  if (function.getKind() != Node::KFunctionEncoding) return function;
  return *static_cast<const itanium::FunctionEncoding&>(function).getName();
}

}  // namespace gtime
