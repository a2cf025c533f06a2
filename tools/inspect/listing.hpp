#pragma once

// What `gtime inspect` says of a file, whatever the format.

#include "binary/gpu/inventory.hpp"
#include "common/program.hpp"
#include "config/settings.hpp"
#include "report/terminal.hpp"

namespace gtime::inspect {

// It points into an Inventory.
struct Row {
  const std::string* mangled;
  const std::string* name;
  std::vector<const binary::Build*> builds;

  // The least and the most among the builds that state `field`.
  template <class Value>
  std::optional<std::pair<Value, Value>> range(std::optional<Value> binary::Build::*field) const {
    std::optional<std::pair<Value, Value>> range;
    for (const binary::Build* build : builds) {
      if (const std::optional<Value>& value = build->*field) {
        range = {std::min(*value, range ? range->first : *value),
                 std::max(*value, range ? range->second : *value)};
      }
    }
    return range;
  }
};

struct Listing {
  std::filesystem::path path;
  const binary::Inventory& inventory;
  std::optional<Obstacle> obstacle;              // to a preload
  std::set<binary::Architecture> architectures;  // those that were asked for
  std::vector<Row> rows;                         // by name
  std::vector<std::string> filters;              // as flags, although variables may have set them
  std::vector<std::string> notes;
};

struct UnreadText {
  const char* key;
  const char* text;  // follows "GPU code"
};
UnreadText describe(binary::Unread why);

// "sm_80, sm_90"
std::string names_of(const std::set<binary::Architecture>& architectures);

// `architectures` is what was typed, and empty for all. Throws BadSetting if the file lacks one.
Listing list(const std::filesystem::path& path, const binary::Inventory& inventory,
             const Settings& settings, std::string_view architectures);

// These print row by row, since a library's list takes tens of megabytes.
void print_table(const Listing& listing, bool full_names, const Terminal& terminal);
void print_json(const Listing& listing);

}  // namespace gtime::inspect
