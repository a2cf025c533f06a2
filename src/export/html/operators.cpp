// The page's table of operators, with the sizes of their library calls.

#include "names/operators.hpp"
#include "export/html/sections.hpp"
#include "report/work.hpp"

namespace gtime::html {
namespace {

constexpr size_t kMostOperators = 15;
constexpr size_t kMostSizes = 3;

}  // namespace

Json operators_json(const Summary& summary) {
  Json report;
  add_origin_lists(report, summary, {.by = {Dimension::op}});
  Json rows = Json::array();
  const auto add = [&](const Json& object, const std::string& name, bool is_size) {
    rows.push_back({{"name", page_text(name)},
                    {"isSize", is_size},
                    {"total", object.at("total_ns")},
                    {"share", object.at("total_ns").get<double>() / *summary.total_ns},
                    {"rate", object.at("tflop_per_s")},
                    {"peak", object.at("peak_share")},
                    {"bus", object.at("bus_gb_per_s")},
                    {"exposed", object.at("exposed_share")}});
  };
  // Those without a time come last.
  const auto for_largest = [&](const Json& list, size_t most, const auto& visit) {
    for (size_t at = 0; at < std::min(most, list.size()) && list[at].at("total_ns") > 0; ++at)
      visit(list[at]);
  };
  for_largest(report.at("ops"), kMostOperators, [&](const Json& op) {
    add(op, op.at("op").is_null() ? kNoOperator : op.at("op").get<std::string>(), false);
    for_largest(op.at("shapes"), kMostSizes, [&](const Json& shape) {
      const Json& node = shape.at("autograd_node");
      add(shape,
          shape.at("call").at("text").get<std::string>() +
              (node.is_null() ? "" : ", in " + node.get<std::string>()),
          true);
    });
  });
  return rows;
}

}  // namespace gtime::html
