#pragma once

// Describes and parses the command lines of gtime-run and of gtime's subcommands.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "config/settings.hpp"
#include "config/values.hpp"

namespace gtime {

// An option or a setting of a command, as its help, its manual and its completions show it.
struct Flag {
  std::string name;
  std::string value_name;  // empty for a switch
  std::string help;
  bool adds_up = false;  // it may be repeated, and then has a line for each value
  std::vector<std::string_view> choices = {};  // for a shell to complete
  std::string variable = {};                   // empty unless it is a setting

  // Of its short form, if it has one.
  std::string letter() const { return name == "output" || name == "help" ? name.substr(0, 1) : ""; }
  bool takes_path() const { return value_name == "FILE" || value_name == "DIR"; }
};

struct CommandLine;

struct Command {
  std::string name;
  std::string summary;  // one line
  std::string usage;
  std::string description;
  std::set<Setting::Scope> scopes;
  std::set<std::string_view> single_settings;  // taken without the rest of their scopes
  std::map<std::string_view, std::string_view> setting_help;  // where the table's does not hold
  std::vector<Flag> options;                 // of this command alone, and not in the settings table
  bool operand_ends_options = false;         // what follows a program's name is that program's
  int (*run)(const CommandLine&) = nullptr;  // returns the exit status, or throws

  // "report" for gtime report.
  std::string word() const { return name.substr(name.rfind(' ') + 1); }
};

inline constexpr const char* kRunnerName = "gtime-run";

// It is here because gtime writes the manuals of both programs.
inline Command run_command() {
  return {.name = kRunnerName,
          .summary = "Time every GPU kernel of a program",
          .usage = "gtime-run [OPTIONS] [--] PROGRAM [ARGS...]",
          .description =
              "Times every GPU kernel that PROGRAM and its child processes launch.\n"
              "Each option is also a variable: --max-timed is GTIME_MAX_TIMED.",
          .scopes = {Setting::Scope::measure, Setting::Scope::store, Setting::Scope::view},
          .operand_ends_options = true};
}

// All that parse_command_line accepts.
std::vector<Flag> flags_of(const Command& command);

struct CommandLine {
  Command command;
  SettingTexts flags;
  std::vector<std::string> operands;
  Settings settings;
  std::vector<std::string> warnings;  // already printed
};

// No value if it printed the help or the version. Throws BadSetting.
std::optional<CommandLine> parse_command_line(const Command& command,
                                              std::vector<std::string> arguments);

// What `parse` makes of a command's own option, or of `fallback`. Throws BadSetting, naming it.
template <class Parse>
auto option(const CommandLine& line, const std::string& name, const char* fallback, Parse parse) {
  const auto given = line.flags.find(name);
  try {
    return parse(given == line.flags.end() ? fallback : given->second);
  } catch (const BadSetting& bad) {
    throw BadSetting("--" + name + ": " + bad.what());
  }
}

// Throws BadSetting if the value is empty, or is the next flag.
void check_value(std::string_view flag, const std::string& value);

Flag format_option();
bool wants_json(const CommandLine& line);

// "COMMAND: MESSAGE" on stderr.
void complain(std::string_view command, std::string_view message);

// Writes to stdout, and flushes it. Throws std::system_error: "cannot write WHAT".
void print_output(std::string_view what, std::string_view text = {});

}  // namespace gtime
