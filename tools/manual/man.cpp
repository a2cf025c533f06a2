#include <fmt/format.h>

#include "manual/manual.hpp"

namespace gtime::manual {
namespace {

// On one line, with the hyphens and quotes that a shell takes.
std::string roff(std::string text) {
  text = replaced(replaced(text, "\\", "\\e"), "\n", " ");
  text = replaced(replaced(text, "-", "\\-"), "'", "\\(aq");
  return text.starts_with('.') ? "\\&" + text : text;
}

std::string bold(const std::string& text) { return fmt::format("\\fB{}\\fR", roff(text)); }

std::string man_item(const std::string& term, const std::string& text) {
  return fmt::format(".TP\n{}\n{}\n", term, text);
}

std::string options_section(const std::vector<Flag>& flags) {
  std::string text = ".SH OPTIONS\n";
  for (const Flag& flag : flags) {
    std::string term = bold("--" + flag.name);
    if (!flag.letter().empty()) term = fmt::format("{}, {}", bold("-" + flag.letter()), term);
    if (!flag.value_name.empty()) term += fmt::format(" \\fI{}\\fR", roff(flag.value_name));
    text += man_item(term, roff(flag.help));
  }
  return text;
}

std::string environment_section(const std::vector<Flag>& flags) {
  std::string items;
  for (const Flag& flag : flags) {
    if (!flag.variable.empty()) items += man_item(bold(flag.variable), bold("--" + flag.name));
  }
  if (items.empty()) return "";
  return ".SH ENVIRONMENT\nEach variable stands for an option, and the option overrides it.\n"
         "A switch is 1 or 0, and the values of a repeated option are on a line each.\n" +
         items;
}

std::string commands_section(const std::vector<Command>& subcommands) {
  std::string text = ".SH COMMANDS\n";
  for (const Command& command : subcommands) {
    text += man_item(bold(command.word()),
                     fmt::format("{}; see {}(1)", roff(command.summary), bold(man_name(command))));
  }
  return text;
}

std::string see_also_section(const Manual& manual, const Command& command) {
  std::string links;
  for (const Command* other : {&manual.runner, &manual.tool}) {
    if (other != &command)
      links += fmt::format("{}{}(1)", links.empty() ? "" : ", ", bold(man_name(*other)));
  }
  return fmt::format(
      ".SH SEE ALSO\n{}\n.PP\nThe full manual is in the installation's \\fIshare/doc/gtime\\fR.\n",
      links);
}

}  // namespace

std::string man_name(const Command& command) { return replaced(command.name, " ", "-"); }

std::string man_page(const Manual& manual, const Command& command) {
  const std::vector<Flag> flags = flags_of(command);
  // Without hyphenation, which would split flags and variables.
  std::string text = fmt::format(
      ".TH {0} 1 \"\" \"gtime " GTIME_VERSION
      "\"\n.nh\n.ad l\n.SH NAME\n{0} \\- {1}\n.SH SYNOPSIS\n{2}{3}\n.SH DESCRIPTION\n{4}\n",
      man_name(command), roff(command.summary), bold(command.name),
      roff(command.usage.substr(command.name.size())), roff(command.description));
  if (&command == &manual.tool) text += commands_section(manual.subcommands);
  return text + options_section(flags) + environment_section(flags) +
         see_also_section(manual, command);
}

}  // namespace gtime::manual
