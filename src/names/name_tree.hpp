#pragma once

// A mangled name as a tree of the nodes of LLVM's demangler. Only this folder includes it.

#include <memory_resource>
#include <string_view>
#include <tuple>

#include "names/name_parser.hpp"

namespace gtime {

// It points into `mangled`.
class NameTree {
 public:
  explicit NameTree(std::string_view mangled);

  // Null if it is no mangled name, or one that is nested too deeply.
  const Node* root() const { return root_; }
  // What a compiler added to the mangled name, such as ".isra.0" or "$jit$7$".
  std::string_view suffix() const { return suffix_; }
  // The function's name with its scopes and template arguments, or for a SYCL kernel the type that
  // names it. There must be a root.
  const Node& name() const;

 private:
  std::pmr::monotonic_buffer_resource nodes_;
  const Node* root_ = nullptr;
  std::string_view suffix_;
};

// The arguments from which a node was made, which is the only way to most of its children. The node
// must be a `Type`.
template <class Type, class... Fields>
std::tuple<Fields...> fields_of(const Node& node) {
  std::tuple<Fields...> fields;
  static_cast<const Type&>(node).match([&](auto... each) { fields = {each...}; });
  return fields;
}

// Empty unless the node is an identifier.
std::string_view identifier_of(const Node& node);
bool is_lambda(const Node& node);
bool is_operator(const Node& node);
// The namespace of what is local to a file.
bool is_anonymous_namespace(const Node& node);
// The innermost part of a name, without its scopes, template arguments and tags.
const Node& last_part_of(const Node& name);
// The name of a function, which may be all that there is of it, as of main.
const Node& name_of_function(const Node& function);

}  // namespace gtime
