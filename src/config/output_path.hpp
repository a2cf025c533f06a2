#pragma once

// Turns --output, with its %h, %p and %j, into the path of the run's folder.

#include <filesystem>
#include <string>
#include <string_view>

namespace gtime {

// What an output pattern can refer to.
struct OutputFields {
  std::string program;
  std::string host;
  std::string job;
  std::string home;
  int process = 0;
  std::string job_key;  // if any, the default name, since ranks start at different times
};

// Outside a job, the run id stands for the job.
OutputFields output_fields(std::string program, std::string host, const std::string& run_id,
                           std::string job_key, const char* const* environment);

// Throws BadSetting for a % that stands for nothing.
void check_output_pattern(std::string_view pattern);

// The absolute run folder for `pattern`, or the default name here if that is empty.
std::filesystem::path resolve_output(std::string_view pattern, const OutputFields& fields);

// The pattern that resolves to exactly `folder`, for handing it to child processes.
std::string literal_output_pattern(const std::filesystem::path& folder);

}  // namespace gtime
