#include "config/output_path.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>

#include "config/job.hpp"
#include "config/settings.hpp"
#include "config/values.hpp"
#include "os/files.hpp"

namespace gtime {
namespace {

constexpr size_t kMaxProgramBytes = 64;

std::string expand(std::string_view pattern, const OutputFields& fields) {
  std::string path;
  // No shell expands the tilde of --output=~/runs or of an env file.
  if (pattern.starts_with("~/") && !fields.home.empty()) {
    path = fields.home;
    pattern.remove_prefix(1);
  }
  for (size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] != '%') {
      path += pattern[at];
      continue;
    }
    const std::string_view field = pattern.substr(at++, 2);
    if (field == "%h") {
      path += fields.host;
    } else if (field == "%p") {
      path += std::to_string(fields.process);
    } else if (field == "%j") {
      path += fields.job;
    } else if (field == "%%") {
      path += '%';
    } else {
      throw BadSetting(fmt::format(
          "'{}' in '{}' is not %h (host), %p (process), %j (job) or %% (a percent sign)", field,
          pattern));
    }
  }
  return path;
}

std::string default_name(const OutputFields& fields) {
  if (!fields.job_key.empty()) return fields.job_key + ".gtime";
  const std::string name = std::filesystem::path(fields.program).filename();
  // In UTC and without libc, whose time functions would fix the program's time zone before main.
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  const auto midnight = std::chrono::floor<std::chrono::days>(now);
  const std::chrono::year_month_day date(midnight);
  const std::chrono::hh_mm_ss time(now - midnight);
  return fmt::format("{}-{}{:02}{:02}-{:02}{:02}{:02}.gtime", name.substr(0, kMaxProgramBytes),
                     int(date.year()), unsigned(date.month()), unsigned(date.day()),
                     time.hours().count(), time.minutes().count(), time.seconds().count());
}

}  // namespace

OutputFields output_fields(std::string program, std::string host, const std::string& run_id,
                           std::string job_key, const char* const* environment) {
  const std::string job = job_name(environment);
  return {.program = std::move(program),
          .host = std::move(host),
          .job = job.empty() ? run_id : job,
          .home = std::string(find_variable(environment, "HOME").value_or("")),
          .process = getpid(),
          .job_key = std::move(job_key)};
}

void check_output_pattern(std::string_view pattern) { expand(pattern, {}); }

std::filesystem::path resolve_output(std::string_view pattern, const OutputFields& fields) {
  std::filesystem::path folder;
  // Not lexically_normal: a ".." after a symbolic link is not the folder that it seems to be.
  for (const auto& part : std::filesystem::absolute(pattern.empty() ? default_name(fields)
                                                                    : expand(pattern, fields))) {
    if (!part.empty() && part != ".") folder /= part;
  }
  return pattern.empty() ? avoiding_links(folder) : folder;
}

std::string literal_output_pattern(const std::filesystem::path& folder) {
  return replaced(folder.native(), "%", "%%");
}

}  // namespace gtime
