#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

#include "analysis/summary.hpp"

namespace gtime {

using Json = nlohmann::ordered_json;

inline constexpr int kReportSchema = 1;

// The report for programs. Its keys are a promise: see docs/reference/reports.md.
Json report_json(const Run& run, const Summary& summary, const View& view);

// With invalid UTF-8 replaced. An indent of -1 gives one line.
std::string json_text(const Json& json, int indent = -1);
std::string json_string(std::string_view text);
// Valid UTF-8 with no control characters, which is safe in any file and on a terminal.
std::string clean_text(std::string_view text);

std::string render_json(const Run& run, const Summary& summary, const View& view);

const char* kind_key(WorkKind kind);
// Null where there is no value.
Json iso_time(int64_t unix_ns);
Json stream_json(const Stream* stream);
Json gpu_identity(const Gpu& gpu);
Json process_identity(const Process& process);
Json whole_ns(std::optional<double> ns);
Json text_or_null(std::string_view text);

}  // namespace gtime
