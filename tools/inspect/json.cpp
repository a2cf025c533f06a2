// Its keys are a promise: see docs/reference/inspect.md.

#include <fmt/format.h>

#include <array>

#include "inspect/listing.hpp"
#include "report/json.hpp"

namespace gtime::inspect {
namespace {

using binary::Build;

constexpr int kSchema = 1;
// In the order of their enumerations.
constexpr std::array kKindKeys = {"program", "shared_library", "object", "gpu_code"};
constexpr std::array kRuntimeKeys = {"cuda_runtime", "cuda_driver", "hip"};
constexpr std::array kLinkingKeys = {"static", "shared", "dlopen", "itself", "imported"};
constexpr std::array kOriginKeys = {"code_section", "link_leftover", "data"};

// `get` gives the value of a field of Build.
template <class Get>
void add_resources(Json& object, const Get& get) {
  object["registers"] = or_null(get(&Build::registers));
  object["scalar_registers"] = or_null(get(&Build::scalar_registers));
  object["shared_bytes"] = or_null(get(&Build::shared_bytes));
  object["stack_bytes"] = or_null(get(&Build::stack_bytes));
}

Json row_json(const Row& row) {
  Json kernel = {{"name", *row.name}, {"mangled", *row.mangled}};
  add_resources(kernel, [&](auto field) {
    const auto range = row.range(field);
    return range ? std::optional(range->second) : std::nullopt;
  });
  for (const Build* build : row.builds) {
    Json object = {{"architecture", build->architecture.name}};
    add_resources(object, [&](auto field) { return build->*field; });
    object["reserved_shared_bytes"] = build->reserved_shared_bytes();
    object["origin"] = kOriginKeys.at(static_cast<size_t>(build->origin));
    kernel["builds"].push_back(std::move(object));
  }
  return kernel;
}

Json head_json(const Listing& listing) {
  const binary::Inventory& inventory = listing.inventory;
  Json runtimes = Json::array();
  for (const binary::RuntimeUse& use : inventory.runtimes) {
    runtimes.push_back({{"name", kRuntimeKeys.at(static_cast<size_t>(use.runtime))},
                        {"linking", kLinkingKeys.at(static_cast<size_t>(use.linking))},
                        {"library", text_or_null(use.library)}});
  }
  Json architectures = Json::array();
  for (const auto& [name] : inventory.code.architectures()) architectures.push_back(name);
  Json unread = Json::object();
  for (const auto& [why, count] : inventory.code.unread()) unread[describe(why).key] = count;
  return {{"schema", kSchema},
          {"path", listing.path.native()},
          {"kind", kKindKeys.at(static_cast<size_t>(inventory.kind))},
          {"stripped",
           inventory.kind == binary::FileKind::gpu_code ? Json() : Json(inventory.is_stripped)},
          {"runtimes", runtimes},
          {"libraries", inventory.libraries},
          {"preload",
           {{"reaches", inventory.is_loadable() ? Json(!listing.obstacle) : Json()},
            {"obstacle", listing.obstacle ? Json(listing.obstacle->key) : Json()}}},
          {"architectures", architectures},
          {"unread", unread},
          {"notes", listing.notes},
          {"kernels_omitted", inventory.code.kernels().size() - listing.rows.size()}};
}

}  // namespace

void print_json(const Listing& listing) {
  const Json head = head_json(listing);
  fmt::print("{{\n");
  for (const auto& item : head.items()) {
    fmt::print("  \"{}\": {},\n", item.key(), json_text(item.value()));
  }
  fmt::print("  \"kernels\": [");
  for (const Row& row : listing.rows) {
    fmt::print("{}\n    {}", &row == listing.rows.data() ? "" : ",", json_text(row_json(row)));
  }
  fmt::print("\n  ]\n}}\n");
}

}  // namespace gtime::inspect
