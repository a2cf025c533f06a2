#include "names/demangle.hpp"

#include "names/name_printer.hpp"
#include "names/symbol.hpp"

namespace gtime {
namespace {

std::string demangle_as(std::string_view symbol, const NameStyle& style) {
  const Symbol parts = split_symbol(symbol);
  // A region's number is left on, and comes out as a suffix.
  std::optional<PrintedName> printed =
      print_name(NameTree(symbol.substr(parts.prefix.size())), style);
  return printed ? std::move(printed->text) : std::string(symbol);
}

}  // namespace

std::string demangle(std::string_view symbol) { return demangle_as(symbol, {}); }

std::string without_return_type(std::string_view symbol) {
  return demangle_as(symbol, {.return_type = false});
}

std::string plain_name(std::string_view symbol) {
  return demangle_as(symbol, {.return_type = false,
                              .parameters = false,
                              .tags = false,
                              .scopes = NameStyle::Scopes::named,
                              .arguments = false});
}

}  // namespace gtime
