#include <fmt/format.h>
#include <fmt/ranges.h>

#include "manual/manual.hpp"

namespace gtime::manual {
namespace {

// A line for each flag, that begins with `start`.
std::string fish_flags(const std::string& start, const Command& command) {
  std::string text;
  for (const Flag& flag : flags_of(command)) {
    text += fmt::format("{} -l {} -d {}", start, flag.name, shell_quoted(flag.help));
    if (!flag.letter().empty()) text += " -s " + flag.letter();
    if (!flag.value_name.empty()) text += flag.takes_path() ? " -r -F" : " -x";
    if (!flag.choices.empty()) text += fmt::format(" -a '{}'", fmt::join(flag.choices, " "));
    text += '\n';
  }
  return text;
}

// gtime-run's flags end at the program, whose own completions follow.
std::string fish_runner(const Command& command) {
  std::string with_values;
  for (const Flag& flag : flags_of(command)) {
    if (flag.value_name.empty()) continue;
    with_values += " --" + flag.name;
    if (!flag.letter().empty()) with_values += " -" + flag.letter();
  }
  return fmt::format(R"script(function __gtime_program
    set -l words (commandline -opc)[2..]
    while string match -q -- '-*' $words[1]
        contains -- $words[1]{}; and set -e words[1]
        set -e words[1]
    end
    string escape -- $words
end
complete -c gtime-run -f -a '(complete --do-complete=(string join " " -- (__gtime_program) (commandline -ct)))'
)script",
                     with_values) +
         fish_flags("complete -c gtime-run -n 'not __gtime_program >/dev/null'", command);
}

}  // namespace

std::string fish_completion(const Manual& manual) {
  const std::string first_word = "complete -c gtime -n __fish_use_subcommand -f";
  std::string text = fish_runner(manual.runner);
  text += fish_flags(first_word, manual.tool);
  for (const Command& command : manual.subcommands) {
    text +=
        fmt::format("{} -a {} -d {}\n", first_word, command.word(), shell_quoted(command.summary));
    text += fish_flags(
        fmt::format("complete -c gtime -n '__fish_seen_subcommand_from {}'", command.word()),
        command);
  }
  return text;
}

}  // namespace gtime::manual
