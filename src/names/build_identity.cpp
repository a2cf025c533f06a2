#include "names/build_identity.hpp"

#include <algorithm>
#include <charconv>

#include "names/demangle.hpp"
#include "names/name_printer.hpp"
#include "names/symbol.hpp"
#include "names/text.hpp"

namespace gtime {
namespace {

constexpr size_t kShortestHash = 8;

// Clang ends the names of a file's own kernels so.
std::string_view without_file_hash(std::string_view symbol) {
  for (const char* mark : {".intern.", ".static.", ".llvm.", "__intern__", "__static__"})
    symbol = symbol.substr(0, symbol.find(mark, 1));
  return symbol;
}

bool is_hash(std::string_view word) {
  // cuBLAS names its types as in bf16f32, which is hexadecimal too.
  std::string rest(word);
  for (const char* type : {"bf16", "f16", "f32", "f64"}) rest = replaced(rest, type, "");
  return word.size() >= kShortestHash && word.find_first_not_of(kHexDigits) == word.npos &&
         !rest.empty();
}

// Triton 2 lists each argument's number with what it assumed of it: "0d1d2de3c".
bool is_argument_list(std::string_view word) {
  return word.size() > 1 && word.starts_with('0') && word.find_first_of("cde") != word.npos &&
         word.find_first_not_of("0123456789cde") == word.npos;
}

std::string without_ids(std::string_view name) {
  // No C name has these, so a compiler has added what follows.
  std::vector<std::string_view> words =
      split_exactly(name.substr(0, name.find_first_of("$.", 1)), "_");
  if (is_argument_list(words.back())) words.pop_back();
  std::erase_if(words, is_hash);
  return joined(words, "_");
}

std::vector<uint64_t> numbers_in(std::string_view text) {
  std::vector<uint64_t> numbers;
  for (size_t at = 0; (at = text.find_first_of(kDigits, at)) != text.npos;) {
    const char* end =
        std::from_chars(&text[at], text.data() + text.size(), numbers.emplace_back()).ptr;
    at = end - text.data();
  }
  return numbers;
}

// Numba's first tag, "v7", counts the functions that the process has compiled.
std::string_view version_tag_of(const NameTree& tree) {
  if (tree.root() == nullptr) return {};
  const Node* part = &tree.name();
  if (part->getKind() == Node::KNestedName)
    part = static_cast<const itanium::NestedName*>(part)->Name;
  std::string_view first;
  while (part->getKind() == Node::KAbiTagAttr) {
    const auto& tagged = static_cast<const itanium::AbiTagAttr&>(*part);
    first = tagged.Tag;
    part = tagged.Base;
  }
  return first.starts_with('v') ? first : "";
}

}  // namespace

BuildIdentity build_identity(std::string_view symbol) {
  using Scopes = NameStyle::Scopes;
  symbol = without_file_hash(symbol);
  const Symbol parts = split_symbol(symbol);
  const NameTree tree(parts.name);
  const std::optional<PrintedName> name = print_name(tree, {.scopes = Scopes::unhashed});
  const std::optional<PrintedName> key =
      print_name(tree, {.return_type = false, .tags = false, .scopes = Scopes::unversioned});
  BuildIdentity identity{
      .name = name && parts.region.empty() ? name->text : demangle(symbol),
      .key = key ? key->text : without_ids(parts.name),
      .position = numbers_in(parts.region.empty() ? version_tag_of(tree) : parts.region)};
  // What is left of a region's suffix tells its kinds apart, such as the kernel of a reduction.
  std::ranges::copy_if(parts.region, std::back_inserter(identity.key),
                       [](char c) { return kDigits.find(c) == kDigits.npos; });
  return identity;
}

}  // namespace gtime
