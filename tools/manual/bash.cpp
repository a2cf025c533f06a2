#include <fmt/format.h>

#include "manual/manual.hpp"

namespace gtime::manual {
namespace {

// It works without the bash-completion package, but only that can complete a program's arguments.
constexpr std::string_view kBashLogic = R"script(
_gtime() {
  local word=$2 command=gtime-run first=1 commands flags= flag= i
  local -A values=()
  COMPREPLY=()
  if [[ ${1##*/} != gtime-run ]]; then
    command=gtime
    if ((COMP_CWORD > 1)); then command="gtime ${COMP_WORDS[1]}" first=2; fi
  fi
  _gtime_describe "$command"

  for ((i = first; i < COMP_CWORD; i++)); do
    if [[ -n $flag ]]; then
      # Bash makes three words of --flag=value, and of a value such as a::b.
      [[ ${COMP_WORDS[i]} == [=:]* || ${COMP_WORDS[i + 1]} == [=:]* ]] || flag=
    elif [[ ${COMP_WORDS[i]} == -?* && ${COMP_WORDS[i]} != -- ]]; then
      if [[ -n ${values[${COMP_WORDS[i]}]+set} ]]; then flag=${COMP_WORDS[i]}; fi
    elif [[ $command == gtime-run ]]; then
      if [[ ${COMP_WORDS[i]} == -- ]]; then i=$((i + 1)); fi
      break
    fi
  done

  if [[ -n $flag && ${values[$flag]} == / ]]; then
    compopt -o default
  elif [[ -n $flag ]]; then
    local before=${word%"${word##*,}"}
    mapfile -t COMPREPLY < <(compgen -P "$before" -W "${values[$flag]}" -- "${word##*,}")
  elif [[ $word == -* ]] && ((i == COMP_CWORD)); then
    mapfile -t COMPREPLY < <(compgen -W "$flags" -- "$word")
  elif [[ $command == gtime ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$word")
  elif [[ $command == gtime-run ]] && declare -F _command_offset >/dev/null; then
    _command_offset "$i"
  elif [[ $command == gtime-run && $word != */* ]] && ((i == COMP_CWORD)); then
    mapfile -t COMPREPLY < <(compgen -c -- "$word")
  else
    compopt -o default
  fi
}
complete -F _gtime gtime gtime-run
)script";

std::string bash_case(const Command& command) {
  std::string flags;
  std::string values;
  for (const Flag& flag : flags_of(command)) {
    flags += " --" + flag.name;
    if (flag.value_name.empty()) continue;
    const std::string offer = flag.takes_path() ? "/" : shell_quoted(joined(flag.choices, " "));
    values += fmt::format(" [--{}]={}", flag.name, offer);
    if (!flag.letter().empty()) values += fmt::format(" [-{}]={}", flag.letter(), offer);
  }
  return fmt::format("    {})\n      flags={}\n      values=({} ) ;;\n", shell_quoted(command.name),
                     shell_quoted(flags), values);
}

}  // namespace

std::string bash_completion(const Manual& manual) {
  std::string words;
  std::string cases = bash_case(manual.runner) + bash_case(manual.tool);
  for (const Command& command : manual.subcommands) {
    words += " " + command.word();
    cases += bash_case(command);
  }
  return fmt::format(
      "# Sets `values` to the choices of each flag that takes a value; / stands for a path.\n"
      "_gtime_describe() {{\n  commands={}\n  case $1 in\n{}  esac\n}}\n{}",
      shell_quoted(words), cases, kBashLogic);
}

}  // namespace gtime::manual
