#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <functional>

#include "inspect/listing.hpp"
#include "names/shorten.hpp"
#include "report/units.hpp"

namespace gtime::inspect {
namespace {

using binary::Build;
using Texts = std::vector<std::string>;

constexpr size_t kLabelWidth = 15;
constexpr size_t kNarrowestName = 30;
constexpr std::string_view kGap = "  ";

// In the order of their enumerations.
constexpr std::array kKindTexts = {"a program", "a shared library", "an object file", "GPU code"};
constexpr std::array kRuntimeTexts = {"CUDA runtime", "CUDA driver", "HIP runtime"};
constexpr std::array kLinkingTexts = {"linked statically", "linked as", "may be loaded at run time",
                                      "which is this file,", "whose functions it imports"};

// Nearly every program has them, and none launches a kernel.
constexpr std::array<std::string_view, 9> kSystemLibraries = {
    "ld-linux",    "libc.",  "libdl.",     "libgcc_s.", "libm.",
    "libpthread.", "librt.", "libstdc++.", "libutil."};

struct Column {
  const char* title;
  std::function<std::string(const Row&)> cell;
  size_t width = 0;
};

template <class Value>
Column range_column(const char* title, std::optional<Value> Build::*field) {
  return {title, [field](const Row& row) -> std::string {
            const auto range = row.range(field);
            if (!range) return "-";
            const auto [least, most] = *range;
            return (least == most ? "" : format_count(least) + "–") + format_count(most);
          }};
}

std::set<binary::Architecture> architectures_of(const Row& row) {
  std::set<binary::Architecture> architectures;
  for (const Build* build : row.builds) architectures.insert(build->architecture);
  return architectures;
}

std::vector<Column> columns_for(const Listing& listing) {
  const auto any_row = [&](auto holds) { return std::ranges::any_of(listing.rows, holds); };
  std::vector<Column> columns = {range_column("Registers", &Build::registers)};
  if (any_row([](const Row& row) { return row.range(&Build::scalar_registers).has_value(); })) {
    columns.push_back(range_column("Scalar", &Build::scalar_registers));
  }
  columns.push_back(range_column("Shared", &Build::shared_bytes));
  columns.push_back(range_column("Stack", &Build::stack_bytes));
  const size_t all = listing.architectures.size();
  if (any_row([all](const Row& row) { return architectures_of(row).size() < all; })) {
    columns.push_back({"Built for", [all](const Row& row) -> std::string {
                         const auto own = architectures_of(row);
                         if (own.size() == all) return "all";
                         return own.size() == 1 ? names_of(own)
                                                : fmt::format("{} of {}", own.size(), all);
                       }});
  }
  for (Column& column : columns) {
    column.width = std::strlen(column.title);
    for (const Row& row : listing.rows) {
      column.width = std::max(column.width, columns_of(column.cell(row)));
    }
  }
  return columns;
}

void print_rows(const Listing& listing, bool full_names, const Terminal& terminal) {
  const std::vector<Column> columns = columns_for(listing);
  std::string titles;
  for (const Column& column : columns) {
    titles += fmt::format("{:>{}}{}", column.title, column.width, kGap);
  }
  Texts names;
  std::vector<std::string_view> symbols;
  for (const Row& row : listing.rows) {
    names.push_back(printable_ascii(*row.name));
    symbols.push_back(*row.mangled);
  }
  if (!full_names) {
    const size_t width = std::max(terminal.width, titles.size() + kNarrowestName);
    names = shorten_names(symbols, width - titles.size());
  }
  fmt::print("{}\n", terminal.bold(titles + "Kernel"));
  for (size_t i = 0; i < names.size(); ++i) {
    for (const Column& column : columns) {
      fmt::print("{:>{}}{}", column.cell(listing.rows[i]), column.width, kGap);
    }
    fmt::print("{}\n", names[i]);
  }
  fmt::print("\n");
}

Texts runtime_texts(const binary::Inventory& inventory) {
  Texts texts;
  for (const binary::RuntimeUse& use : inventory.runtimes) {
    texts.push_back(fmt::format("{}, {} {}", kRuntimeTexts.at(static_cast<size_t>(use.runtime)),
                                kLinkingTexts.at(static_cast<size_t>(use.linking)), use.library));
  }
  return texts.empty() ? Texts{"none that this file shows"} : texts;
}

Texts library_texts(const binary::Inventory& inventory) {
  Texts others = inventory.libraries;
  std::erase_if(others, [&](const std::string& name) {
    return std::ranges::count(inventory.runtimes, name, &binary::RuntimeUse::library) > 0 ||
           std::ranges::any_of(kSystemLibraries,
                               [&](std::string_view start) { return name.starts_with(start); });
  });
  if (others.empty()) return {};
  return {fmt::format("{} (not inspected)", fmt::join(others, ", "))};
}

std::string preload_text(const Listing& listing) {
  if (listing.obstacle) {
    return fmt::format("cannot reach its launches: it is {}", listing.obstacle->text);
  }
  return listing.inventory.kind == binary::FileKind::program
             ? "reaches it"
             : "reaches it, unless it is opened with dlmopen";
}

std::string count_text(const Listing& listing) {
  const size_t all = listing.inventory.code.kernels().size();
  if (all == 0) return "none found";
  if (listing.rows.size() == all) return format_count(all);
  return fmt::format("{} of {} pass {}", format_count(listing.rows.size()), format_count(all),
                     fmt::join(listing.filters, " "));
}

}  // namespace

void print_table(const Listing& listing, bool full_names, const Terminal& terminal) {
  if (!listing.rows.empty()) print_rows(listing, full_names, terminal);
  const binary::Inventory& inventory = listing.inventory;
  const auto print = [&](std::string_view label, const Texts& texts) {
    fmt::print("{}", terminal.labelled(label, kLabelWidth, texts));
  };
  print("File", {fmt::format("{}: {}{}", listing.path.native(),
                             kKindTexts.at(static_cast<size_t>(inventory.kind)),
                             inventory.is_stripped ? ", stripped" : "")});
  if (inventory.is_loadable()) {
    print("Runtime", runtime_texts(inventory));
    print("Libraries", library_texts(inventory));
    print("Preload", {preload_text(listing)});
  }
  const auto& architectures = inventory.code.architectures();
  print("Architectures", {architectures.empty() ? "none" : names_of(architectures)});
  print("Kernels", {count_text(listing)});
  print("Note", listing.notes);
}

}  // namespace gtime::inspect
