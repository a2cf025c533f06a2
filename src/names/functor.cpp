#include "names/functor.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "names/text.hpp"
#include "names/vocabulary.hpp"

namespace gtime {
namespace {

// How likely an identifier is to say what the kernel does. "Foreign" is what comes from neither the
// kernel's namespace nor a known library.
enum class Rank { none, launcher, type, lambda, foreign_type, foreign_lambda };

// A name with its scopes, taken apart.
struct Parts {
  // The innermost identifier: for a lambda that of the function round it, and for an operator that
  // of its class.
  const Node* identifier = nullptr;
  bool is_of_lambda = false;
  std::string_view outermost_scope;
  std::vector<const Node*> arguments;  // the lists of template arguments, outermost first
};

Parts parts_of(const Node& name) {
  Parts parts;
  std::vector<const Node*> waiting = {&name};
  // A name can refer back to its own scopes, so there may be more of them than it has characters.
  for (int steps = 0; !waiting.empty() && steps < kMaxNameDepth; ++steps) {
    const Node& node = name_of_function(*waiting.back());
    waiting.pop_back();
    if (node.getKind() == Node::KNestedName) {
      const auto& nested = static_cast<const itanium::NestedName&>(node);
      waiting.insert(waiting.end(), {nested.Qual, nested.Name});
    } else if (node.getKind() == Node::KLocalName) {
      const auto& local = static_cast<const itanium::LocalName&>(node);
      waiting.insert(waiting.end(), {local.Encoding, local.Entity});
    } else if (node.getKind() == Node::KNameWithTemplateArgs) {
      const auto& instance = static_cast<const itanium::NameWithTemplateArgs&>(node);
      parts.arguments.insert(parts.arguments.begin(), instance.TemplateArgs);
      waiting.push_back(instance.Name);
    } else if (node.getKind() == Node::KAbiTagAttr) {
      waiting.push_back(static_cast<const itanium::AbiTagAttr&>(node).Base);
    } else if (is_lambda(node)) {
      parts.is_of_lambda = parts.is_of_lambda || parts.identifier == nullptr;
    } else if (identifier_of(node).empty() || is_operator(node) || is_anonymous_namespace(node)) {
      continue;
    } else if (parts.identifier == nullptr) {
      parts.identifier = &node;
    } else {
      parts.outermost_scope = identifier_of(node);
    }
  }
  return parts;
}

class FunctorSearch {
 public:
  explicit FunctorSearch(const Parts& kernel) : kernel_scope_(kernel.outermost_scope) {
    for (const Node* list : kernel.arguments) visit(*list, Place::argument);
  }

  // The first of the highest rank.
  std::pair<Rank, const Node*> best() const {
    std::pair<Rank, const Node*> found = {Rank::none, nullptr};
    for (const auto& [rank, identifier] : candidates_) {
      if (rank > found.first && !data_types_.contains(identifier_of(*identifier)))
        found = {rank, identifier};
    }
    return found;
  }

 private:
  // A type to which the kernel gets a pointer or a view is data, wherever else it stands.
  enum class Place { argument, element };

  void visit(const Node& node, Place place) {
    if (depth_ == kMaxNameDepth || !visited_.emplace(&node, place).second) return;
    const itanium::ScopedOverride<int> deeper(depth_, depth_ + 1);
    const auto visit_all = [&](itanium::NodeArray nodes, auto&&...) {
      for (const Node* each : nodes) visit(*each, place);
    };
    const auto visit_first = [&](const Node* child, auto&&...) { visit(*child, place); };
    switch (node.getKind()) {
      case Node::KTemplateArgs:
        return static_cast<const itanium::TemplateArgs&>(node).match(visit_all);
      case Node::KTemplateArgumentPack:
        return static_cast<const itanium::TemplateArgumentPack&>(node).match(visit_all);
      case Node::KParameterPack:
        return static_cast<const itanium::ParameterPack&>(node).match(visit_all);
      case Node::KParameterPackExpansion:
        return static_cast<const itanium::ParameterPackExpansion&>(node).match(visit_first);
      case Node::KQualType:
        return static_cast<const itanium::QualType&>(node).match(visit_first);
      case Node::KReferenceType:
        return static_cast<const itanium::ReferenceType&>(node).match(visit_first);
      case Node::KTemplateParamQualifiedArg:
        return static_cast<const itanium::TemplateParamQualifiedArg&>(node).match(
            [&](const Node*, const Node* argument) { visit(*argument, place); });
      case Node::KPrefixExpr:  // the address of a function
        return static_cast<const itanium::PrefixExpr&>(node).match(
            [&](std::string_view, const Node* operand, auto) { visit(*operand, place); });
      case Node::KPointerType:
        return visit(*static_cast<const itanium::PointerType&>(node).getPointee(), Place::element);
      default:
        return visit_name(node, place);
    }
  }

  void visit_name(const Node& node, Place place) {
    Parts parts = parts_of(node);
    if (parts.identifier == nullptr) return;
    const std::string_view name = identifier_of(*parts.identifier);
    const bool is_function = parts.is_of_lambda || node.getKind() == Node::KFunctionEncoding;
    const bool is_foreign =
        parts.outermost_scope != kernel_scope_ && !is_library_namespace(parts.outermost_scope);
    if (place == Place::element && !is_function) data_types_.insert(name);
    if (!is_function) candidates_.emplace_back(rank_of_type(name, is_foreign), parts.identifier);
    const bool holds_data = !is_function && !is_foreign && is_container(name);
    for (const Node* list : parts.arguments)
      visit(*list, holds_data ? Place::element : Place::argument);
    // After its arguments: a function that was given a lambda only passes it on.
    if (is_function) candidates_.emplace_back(rank_of_function(name, is_foreign), parts.identifier);
  }

  static Rank rank_of_type(std::string_view name, bool is_foreign) {
    if (is_number_type(name)) return Rank::none;
    if (is_launcher(name) || is_configuration(name)) return is_foreign ? Rank::type : Rank::none;
    return is_foreign ? Rank::foreign_type : Rank::type;
  }

  static Rank rank_of_function(std::string_view name, bool is_foreign) {
    if (is_launcher(name)) return is_foreign ? Rank::lambda : Rank::launcher;
    return is_foreign ? Rank::foreign_lambda : Rank::lambda;
  }

  std::string_view kernel_scope_;
  std::vector<std::pair<Rank, const Node*>> candidates_;
  std::set<std::string_view> data_types_;
  std::set<std::pair<const Node*, Place>> visited_;
  int depth_ = 0;
};

}  // namespace

KernelIdentifiers find_identifiers(const NameTree& tree) {
  const Parts kernel = parts_of(tree.name());
  if (kernel.identifier == nullptr) return {};
  const auto [rank, functor] = FunctorSearch(kernel).best();
  const FunctorWeight weight = is_launcher(identifier_of(*kernel.identifier)) ? FunctorWeight::more
                               : rank >= Rank::lambda                         ? FunctorWeight::equal
                                                                              : FunctorWeight::less;
  return {kernel.identifier, functor, weight};
}

}  // namespace gtime
