#include "inspect/listing.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/program.hpp"
#include "config/values.hpp"
#include "names/signature.hpp"
#include "report/units.hpp"

namespace gtime::inspect {
namespace {

using binary::Architecture;
using binary::FileKind;
using binary::Inventory;

Preload judge_preload(const std::filesystem::path& path, const Inventory& inventory) {
  if (inventory.kind == FileKind::object || inventory.kind == FileKind::gpu_code) {
    return {};
  }
  if (!inventory.is_for_this_machine) return {false, "it is built for another kind of processor"};
  const bool is_program = inventory.kind == FileKind::program;
  if (const auto obstacle = is_program ? preload_obstacle(path) : std::nullopt) {
    return {false, "it is " + *obstacle};
  }
  for (const binary::RuntimeUse& use : inventory.runtimes) {
    if (use.runtime == binary::Runtime::hip && use.linking == binary::Linking::built_in) {
      return {false, "gtime times HIP at its runtime, which is linked in statically"};
    }
  }
  return {true, is_program ? "" : "unless it is opened with RTLD_DEEPBIND or dlmopen"};
}

// The GPU that it is for: sm_90a → sm_90, gfx90a:xnack- → gfx90a.
std::string_view processor_of(const Architecture& architecture) {
  const std::string_view name = architecture.name;
  return name.substr(0, name.starts_with("gfx") ? name.find(':') : name.find_last_not_of("af") + 1);
}

std::set<Architecture> choose(const std::set<Architecture>& all, std::string_view typed) {
  std::set<Architecture> chosen;
  for (const std::string_view word : split(typed, ", ")) {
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

// Only the cubins from sm_90 on count it, although sm_80 reserves as much.
bool counts_reserved_memory(const binary::Build* build) {
  return build->shared_bytes > 0 && build->architecture.name.starts_with("sm_") &&
         build->architecture >= Architecture{"sm_90"};
}

std::vector<std::string> notes_on(const Listing& listing) {
  std::vector<std::string> notes;
  for (const auto& [why, count] : listing.inventory.code.unread()) {
    notes.push_back(
        fmt::format("not listed: {} of GPU code {}", format_count(count, "piece", "pieces"), why));
  }
  if (std::ranges::any_of(listing.rows, [](const Row& row) {
        return std::ranges::any_of(row.builds, counts_reserved_memory);
      })) {
    notes.emplace_back("from sm_90 on, shared memory includes 1,024 bytes that CUDA reserves");
  }
  const FileKind kind = listing.inventory.kind;
  if (listing.inventory.code.kernels().empty() &&
      (kind == FileKind::program || kind == FileKind::shared_library)) {
    notes.emplace_back(
        "kernels in its libraries, and those that it loads or compiles as it runs, are not listed");
  }
  return notes;
}

}  // namespace

std::string names_of(const std::set<Architecture>& architectures) {
  std::string names;
  for (const Architecture& each : architectures) names += (names.empty() ? "" : ", ") + each.name;
  return names;
}

Listing list(const std::filesystem::path& path, const Inventory& inventory,
             const NameFilter& filter, std::string_view architectures) {
  Listing listing{path, inventory, judge_preload(path, inventory),
                  choose(inventory.code.architectures(), architectures)};
  for (const auto& [mangled, kernel] : inventory.code.kernels()) {
    Row row{&mangled, &kernel.name};
    for (const binary::Build& build : kernel.builds) {
      if (listing.architectures.contains(build.architecture)) row.builds.push_back(&build);
    }
    if (!row.builds.empty() && filter.admits(mangled)) listing.rows.push_back(std::move(row));
  }
  std::ranges::stable_sort(listing.rows, {},
                           [](const Row& row) { return without_return_type(*row.name); });
  listing.notes = notes_on(listing);
  return listing;
}

}  // namespace gtime::inspect
