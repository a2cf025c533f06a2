#pragma once

#include "common/command_line.hpp"

namespace gtime {

// The name and the command line of gtime-run. They are here because gtime writes the manuals of
// both programs.
inline constexpr const char* kRunnerName = "gtime-run";

inline Command run_command() {
  return {.name = kRunnerName,
          .usage = "gtime-run [OPTIONS] [--] PROGRAM [ARGS...]",
          .description =
              "Times every GPU kernel that PROGRAM and its child processes launch.\n"
              "Each option is also a variable: --max-timed is GTIME_MAX_TIMED.",
          .scopes = {Setting::Scope::measure, Setting::Scope::store, Setting::Scope::view},
          .operand_ends_options = true};
}

}  // namespace gtime
