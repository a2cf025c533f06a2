#pragma once

// The JSON report, and the pieces that the commands' other JSON shares with it.

#include <nlohmann/json.hpp>

#include <string>

#include "analysis/summary/summary.hpp"

namespace gtime {

using Json = nlohmann::ordered_json;

inline constexpr int kReportSchema = 1;

// The report for programs. Its keys are a promise: see docs/reference/json.md.
Json report_json(const Run& run, const Summary& summary, const View& view);

// Null if no process has a rank.
Json ranks_json(const Ranks& ranks);
Json incidents_json(const Run& run);

// The keys that say where a row or a node is in the tree of origins, and the lists of its nodes.
void add_origin(Json& object, const Summary& summary, size_t origin, const View& view);
void add_origin_lists(Json& report, const Summary& summary, const View& view);
Json subtotal_json(const ReportLine& line);
Json transfer_subtotal_json(const ReportLine& line);

// With invalid UTF-8 replaced. An indent of -1 gives one line.
std::string json_text(const Json& json, int indent = -1);

const char* kind_key(WorkKind kind);
// Null where there is no value.
Json iso_time(int64_t unix_ns);
Json calibration_json(const Calibration* calibration);
Json stream_json(const Stream* stream);
Json gpu_identity(const Gpu& gpu);
Json process_identity(const Process& process);
Json site_json(const CallSite& site, const std::string& text);
// To four decimals.
Json rounded(double value);
Json whole_ns(std::optional<double> ns);
Json text_or_null(std::string_view text);

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

template <class Items, class Convert>
Json array_of(const Items& items, const Convert& convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

}  // namespace gtime
