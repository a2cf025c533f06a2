#include "common/command_line.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <CLI/CLI.hpp>

#include <algorithm>
#include <cstdio>

#include "report/terminal.hpp"

namespace gtime {
namespace {

constexpr const char* kHelpHelp = "Show this help";
constexpr const char* kVersionHelp = "Show the version";

class Help : public CLI::Formatter {
 public:
  explicit Help(std::string usage) : usage_(std::move(usage)) { column_width(kColumn); }

  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    return fmt::format("\nUsage: {}\n", usage_);
  }
  std::string make_option(const CLI::Option* option, bool /*positional*/) const override {
    const std::string flags =
        fmt::format("  {} {}", option->get_name(false, true), option->get_option_text());
    return fmt::format("{:<{}}{}", flags, kColumn,
                       wrap(option->get_description(), kWidth, kColumn));
  }

 private:
  static constexpr size_t kColumn = 26;
  static constexpr size_t kWidth = 80;
  std::string usage_;
};

std::string text_of(const CLI::results_t& values, bool adds_up) {
  return adds_up ? joined(values, "\n") : values.back();
}

std::string names_of(const Flag& flag) {
  return (flag.letter().empty() ? "" : "-" + flag.letter() + ",") + "--" + flag.name;
}

bool takes(const Command& command, const Setting& setting) {
  return command.scopes.contains(setting.scope) || command.single_settings.contains(setting.name);
}

Flag flag_of(const Command& command, const Setting& setting) {
  const auto own = command.setting_help.find(setting.name);
  Flag flag{std::string(setting.name),
            std::string(setting.value_name),
            std::string(own != command.setting_help.end() ? own->second : setting.help),
            setting.form == Setting::Form::list,
            {setting.choices.begin(), setting.choices.end()},
            setting.variable()};
  if (!setting.default_text.empty())
    flag.help += fmt::format(" (default {})", setting.default_text);
  return flag;
}

CLI::Option* add_flag(CLI::App& app, const Flag& flag, const CLI::callback_t& store) {
  return app.add_option(names_of(flag), store, flag.help)
      ->expected(flag.value_name.empty() ? 0 : 1)
      ->option_text(flag.value_name)
      ->take_all()
      ->ignore_case();
}

void add_setting(CLI::App& app, const Command& command, const Setting& setting,
                 SettingTexts& flags) {
  const auto store = [&setting, &flags](const CLI::results_t& values) {
    for (const std::string& value : values) check_value(setting.flag(), value);
    flags[std::string(setting.name)] = text_of(values, setting.form == Setting::Form::list);
    return true;
  };
  add_flag(app, flag_of(command, setting), store)->ignore_underscore();
}

[[noreturn]] void refuse_flag(const CLI::App& app, const std::string& argument) {
  std::vector<std::string> known;
  for (const CLI::Option* option : app.get_options()) known.push_back(option->get_name());
  const std::string flag = argument.substr(0, argument.find('='));
  const std::string likely = nearest(flag, known);
  const bool is_close = edit_distance(lowercase(flag), likely) <= flag.size() / 3 ||
                        (flag.size() > 3 && likely.starts_with(flag));
  throw BadSetting(fmt::format("unknown flag {}; {}", flag,
                               is_close ? fmt::format("did you mean {}?", likely) : "see --help"));
}

// CLI11 would take the next argument for the value of "--flag=", and "=DIR" for that of "-o=DIR".
std::string as_cli11_needs(const std::string& argument) {
  if (argument.starts_with("-o=")) return as_cli11_needs("--output" + argument.substr(2));
  const bool is_empty = argument.starts_with("--") && argument.find('=') == argument.size() - 1;
  return is_empty ? argument + ' ' : argument;
}

std::vector<std::string> operands_of(const CLI::App& app, const Command& command) {
  std::vector<std::string> operands;
  bool options_ended = false;
  for (const std::string& argument : app.remaining()) {
    if (!options_ended && argument == "--") {
      options_ended = true;
      continue;
    }
    if (!options_ended && argument.size() > 1 && argument.starts_with('-'))
      refuse_flag(app, argument);
    operands.push_back(argument);
    options_ended = options_ended || command.operand_ends_options;
  }
  return operands;
}

// A variable that a command has no use for must not be able to stop it.
std::vector<const char*> environment_of(const std::vector<std::string>& variables) {
  std::vector<const char*> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (std::ranges::count(variables, text.substr(0, text.find('='))) > 0)
      entries.push_back(*entry);
  }
  entries.push_back(nullptr);
  return entries;
}

}  // namespace

std::vector<Flag> flags_of(const Command& command) {
  std::vector<Flag> flags = {{.name = "help", .help = kHelpHelp},
                             {.name = "version", .help = kVersionHelp}};
  flags.insert(flags.end(), command.options.begin(), command.options.end());
  for (const Setting& setting : setting_table()) {
    if (takes(command, setting)) flags.push_back(flag_of(command, setting));
  }
  return flags;
}

std::optional<CommandLine> parse_command_line(const Command& command,
                                              std::vector<std::string> arguments) {
  CommandLine line{command};
  CLI::App app(command.description, command.name);
  app.formatter(std::make_shared<Help>(command.usage));
  app.set_help_flag(names_of({"help"}), kHelpHelp);
  app.set_version_flag("--version", "gtime " GTIME_VERSION, kVersionHelp);
  app.allow_extras();
  if (command.operand_ends_options) app.prefix_command();
  for (const Flag& option : command.options) {
    const auto store = [&](const CLI::results_t& values) {
      line.flags[option.name] = text_of(values, option.adds_up);
      return true;
    };
    add_flag(app, option, store);
  }
  std::set<Setting::Scope> scopes;
  std::vector<std::string> variables;
  for (const Setting& setting : setting_table()) {
    if (!takes(command, setting)) continue;
    add_setting(app, command, setting, line.flags);
    scopes.insert(setting.scope);
    variables.push_back(setting.variable());
  }

  try {
    std::vector<std::string> reversed(arguments.size());
    std::ranges::transform(arguments, reversed.rbegin(), as_cli11_needs);
    app.parse(reversed);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ArgumentMismatch& error) {
    const std::string_view message = error.what();
    throw BadSetting(fmt::format("{}: a value is missing", message.substr(0, message.find(':'))));
  } catch (const CLI::ParseError& error) {
    throw BadSetting(error.what());
  }
  line.operands = operands_of(app, command);
  if (command.operand_ends_options) {
    std::copy_n(arguments.rbegin(), line.operands.size(), line.operands.rbegin());  // as typed
  }
  line.warnings = misspelt_variables(environ);
  for (const std::string& warning : line.warnings) complain(command.name, warning);
  line.settings = read_settings(line.flags, environment_of(variables).data(), scopes);
  return line;
}

void check_value(std::string_view flag, const std::string& value) {
  if (trimmed(value).empty()) throw BadSetting(fmt::format("{}: the value is empty", flag));
  if (value.starts_with("--"))
    throw BadSetting(fmt::format("{}: a value is missing before '{}'", flag, value));
}

Flag format_option() {
  return {"format", "FORMAT", "table or json (default table)", false, {"table", "json"}};
}

bool wants_json(const CommandLine& line) {
  return option(line, "format", "table", [](const std::string& text) {
    return parse_choice(text, format_option().choices) == 1;
  });
}

void complain(std::string_view command, std::string_view message) {
  std::fputs(fmt::format("{}: {}\n", command, printable(message)).c_str(), stderr);
}

void print_output(std::string_view what, std::string_view text) {
  fmt::print("{}", text);
  if (std::fflush(stdout) != 0) throw fmt::system_error(errno, "cannot write {}", what);
}

}  // namespace gtime
