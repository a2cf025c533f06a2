#include <fmt/format.h>

#include "manual/manual.hpp"

namespace gtime::manual {
namespace {

std::string zsh_action(const Flag& flag) {
  if (flag.takes_path()) return "_files";
  if (flag.choices.empty()) return " ";
  const std::string choices = joined(flag.choices, " ");
  return flag.adds_up ? "_sequence compadd - " + choices : "(" + choices + ")";
}

// The specifications of a command's flags, for _arguments.
std::string zsh_flags(const Command& command) {
  std::string text;
  for (const Flag& flag : flags_of(command)) {
    const bool has_value = !flag.value_name.empty();
    const std::string rest =
        fmt::format("[{}]{}", replaced(flag.help, "]", "\\]"),
                    has_value ? fmt::format(":{}:{}", flag.value_name, zsh_action(flag)) : "");
    const auto add = [&](const std::string& name, const char* joint) {
      text += " \\\n      " + shell_quoted(fmt::format("{}{}{}{}", flag.adds_up ? "*" : "", name,
                                                       has_value ? joint : "", rest));
    };
    add("--" + flag.name, "=");
    if (!flag.letter().empty()) add("-" + flag.letter(), "+");
  }
  return text;
}

}  // namespace

std::string zsh_completion(const Manual& manual) {
  std::string summaries;
  std::string cases;
  for (const Command& command : manual.subcommands) {
    summaries += "\n  " + shell_quoted(command.word() + ":" + command.summary);
    cases += fmt::format("    {}) _arguments -S{} '*:file:_files' ;;\n", command.word(),
                         zsh_flags(command));
  }
  return fmt::format(R"script(#compdef gtime gtime-run

local -a subcommands=({})
if [[ $service == gtime-run ]]; then
  _arguments -S{} '(-)1:program:_command_names -e' '*::arguments:_normal'
elif ((CURRENT == 2)); then
  _arguments{} '1:command:{{_describe command subcommands}}'
else
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
fi
)script",
                     summaries, zsh_flags(manual.runner), zsh_flags(manual.tool), cases);
}

}  // namespace gtime::manual
