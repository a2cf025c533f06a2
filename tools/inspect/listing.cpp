#include "inspect/listing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "config/values.hpp"
#include "names/demangle.hpp"
#include "report/units.hpp"

namespace gtime::inspect {
namespace {

using binary::Architecture;
using binary::Build;
using binary::FileKind;
using binary::Inventory;

std::optional<Obstacle> find_obstacle(const std::filesystem::path& path,
                                      const Inventory& inventory) {
  if (!inventory.is_loadable()) return std::nullopt;
  if (!inventory.is_for_this_machine) {
    return Obstacle{"other_processor", "built for another kind of processor"};
  }
  for (const binary::RuntimeUse& use : inventory.runtimes) {
    if (use.runtime == binary::Runtime::hip && use.linking == binary::Linking::built_in) {
      return Obstacle{"static_hip", "linked statically to HIP, whose calls gtime must intercept"};
    }
  }
  return inventory.kind == FileKind::program ? preload_obstacle(path) : std::nullopt;
}

// The GPU that it is for: sm_90a → sm_90, gfx90a:xnack- → gfx90a.
std::string_view processor_of(const Architecture& architecture) {
  const std::string_view name = architecture.name;
  return name.substr(0, name.starts_with("gfx") ? name.find(':') : name.find_last_not_of("af") + 1);
}

std::set<Architecture> choose(const std::set<Architecture>& all, std::string_view typed) {
  std::set<Architecture> chosen;
  for (const std::string_view word : split(typed, ", \n")) {
    const auto is_meant = [wanted = lowercase(word)](const Architecture& each) {
      return wanted == "all" || each.name == wanted || processor_of(each) == wanted;
    };
    if (std::ranges::none_of(all, is_meant)) {
      throw BadSetting(fmt::format("--arch: the file has no code for '{}'; it has {}", word,
                                   all.empty() ? "none" : names_of(all)));
    }
    std::ranges::copy_if(all, std::inserter(chosen, chosen.end()), is_meant);
  }
  return chosen.empty() ? all : chosen;
}

std::vector<std::string> notes_on(const Listing& listing) {
  std::vector<std::string> notes;
  for (const auto& [why, count] : listing.inventory.code.unread()) {
    notes.push_back(fmt::format("not listed: {} of GPU code {}",
                                format_count(count, "piece", "pieces"), describe(why).text));
  }
  const auto is_in_data = [](const Build* build) { return build->origin == binary::Origin::data; };
  const uint64_t in_data = std::ranges::count_if(
      listing.rows, [&](const Row& row) { return std::ranges::all_of(row.builds, is_in_data); });
  if (in_data > 0) {
    notes.push_back(fmt::format("{} found among the file's data, where cuobjdump does not look",
                                format_count(in_data, "kernel was", "kernels were")));
  }
  if (std::ranges::any_of(listing.rows, [](const Row& row) {
        return std::ranges::any_of(row.builds, &Build::reserved_shared_bytes);
      })) {
    notes.emplace_back("from sm_90 on, shared memory includes 1,024 bytes that CUDA reserves");
  }
  if (listing.inventory.code.kernels().empty() && listing.inventory.is_loadable()) {
    notes.emplace_back(
        "kernels in its libraries, and those that it loads or compiles as it runs, are not listed");
  }
  return notes;
}

}  // namespace

UnreadText describe(binary::Unread why) {
  // In the order of the enumeration.
  constexpr std::array kTexts = {
      UnreadText{"unknown_format", "encrypted or in an unknown format"},
      UnreadText{"compiler_code", "in a compiler's intermediate form"},
      UnreadText{"offloading", "in Clang's form for linking, or OpenMP's"},
      UnreadText{"elsewhere", "stored in another file"},
      UnreadText{"damaged", "damaged, among the file's data"},
      UnreadText{"long_name", "with a name of over 32 KiB"}};
  return kTexts.at(static_cast<size_t>(why));
}

std::string names_of(const std::set<Architecture>& architectures) {
  std::string names;
  for (const Architecture& each : architectures) names += (names.empty() ? "" : ", ") + each.name;
  return names;
}

Listing list(const std::filesystem::path& path, const Inventory& inventory,
             const Settings& settings, std::string_view architectures) {
  Listing listing{path, inventory, find_obstacle(path, inventory),
                  choose(inventory.code.architectures(), architectures)};
  std::multimap<std::string, Row> by_name;
  for (const auto& [mangled, kernel] : inventory.code.kernels()) {
    Row row{&mangled, &kernel.name};
    for (const Build& build : kernel.builds) {
      if (listing.architectures.contains(build.architecture)) row.builds.push_back(&build);
    }
    if (!row.builds.empty() && settings.names.admits(mangled))
      by_name.emplace(without_return_type(mangled), std::move(row));
  }
  for (auto& [name, row] : by_name) listing.rows.push_back(std::move(row));
  for (const auto& [name, texts] : settings.recorded) {
    for (const std::string_view text : split(texts, "\n")) {
      listing.filters.push_back(fmt::format("--{} {}", name, text));
    }
  }
  if (listing.architectures != inventory.code.architectures()) {
    listing.filters.push_back("--arch " + names_of(listing.architectures));
  }
  listing.notes = notes_on(listing);
  return listing;
}

}  // namespace gtime::inspect
