#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "config/settings.hpp"

namespace gtime {

struct Command {
  // An option of this command alone, which is not in the settings table.
  struct Option {
    std::string name;
    std::string value_name;
    std::string help;
  };

  std::string name;
  std::string usage;
  std::string description;
  std::set<Setting::Scope> scopes;
  std::vector<Option> options;
  bool operand_ends_options = false;  // what follows a program's name is that program's
};

struct CommandLine {
  SettingTexts flags;
  std::vector<std::string> operands;
  Settings settings;
  std::vector<std::string> warnings;  // already printed
};

// No value if it printed the help or the version. Throws BadSetting.
std::optional<CommandLine> parse_command_line(const Command& command,
                                              std::vector<std::string> arguments);

// "COMMAND: MESSAGE" on stderr.
void complain(std::string_view command, std::string_view message);

}  // namespace gtime
