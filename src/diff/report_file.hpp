#pragma once

#include <filesystem>

#include "report/json.hpp"

namespace gtime::diff {

// Reads a file of JSON in UTF-8, or in UTF-16 as PowerShell writes it. Throws std::runtime_error if
// it cannot be read, and std::invalid_argument or a Json::exception for what it holds.
Json read_report(const std::filesystem::path& path);

}  // namespace gtime::diff
