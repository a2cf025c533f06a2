#include "names/shown_name.hpp"

#include <algorithm>

#include "names/functor.hpp"
#include "names/name_printer.hpp"
#include "names/symbol.hpp"
#include "names/text.hpp"

namespace gtime {
namespace {

ShownName from_tree(std::string_view name, NameDetail detail) {
  const NameTree tree(name);
  if (tree.root() != nullptr) {
    const KernelIdentifiers known = find_identifiers(tree);
    std::optional<PrintedName> printed =
        print_name(tree,
                   {.return_type = false,
                    .parameters = detail.parameters,
                    .tags = detail.tags,
                    .scopes = detail.namespaces ? NameStyle::Scopes::all : NameStyle::Scopes::none},
                   {known.function, known.functor});
    if (printed)
      return {std::move(printed->text), printed->places[0], printed->places[1], known.weight};
  }
  const auto begin = std::ranges::find_if(name, is_identifier_char);
  const auto end = std::find_if_not(begin, name.end(), is_identifier_char);
  return {std::string(name),
          {static_cast<size_t>(begin - name.begin()), static_cast<size_t>(end - name.begin())}};
}

}  // namespace

ShownName shown_name(std::string_view symbol, NameDetail detail) {
  const Symbol parts = split_symbol(symbol);
  ShownName shown = from_tree(parts.name, detail);
  // A region is known by its function and its line together.
  if (shown.function.end == shown.text.size()) shown.function.end += parts.region.size();
  shown.text += parts.region;
  const std::string prefix = printable_ascii(detail.tags ? parts.prefix : "");
  const auto place_in_text = [&](size_t at) {
    return prefix.size() + printable_ascii(std::string_view(shown.text).substr(0, at)).size();
  };
  for (Span* span : {&shown.function, &shown.functor})
    *span = {place_in_text(span->begin), place_in_text(span->end)};
  shown.text = prefix + printable_ascii(shown.text);
  return shown;
}

}  // namespace gtime
