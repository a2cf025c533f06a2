#include <fmt/format.h>
#include <unistd.h>

#include "common/command_line.hpp"
#include "diff/render.hpp"
#include "gtime/commands.hpp"

namespace gtime {
namespace {

std::vector<std::string_view> diff_formats() { return {"table", "json", "markdown"}; }
std::vector<std::string_view> diff_dimensions() { return {"kernel", "op"}; }

std::optional<diff::Limits> limits_of(const CommandLine& line) {
  constexpr double kMaxGrowthPercent = 100'000;
  if (!line.flags.contains("fail-over")) {
    if (line.flags.contains("min-share")) throw BadSetting("--min-share needs --fail-over");
    return std::nullopt;
  }
  const auto percent_up_to = [](double most) {
    return [most](const std::string& text) { return parse_percent(text, 0, most); };
  };
  return diff::Limits{option(line, "fail-over", "", percent_up_to(kMaxGrowthPercent)),
                      option(line, "min-share", "5%", percent_up_to(100))};
}

diff::Profile load_side(const std::string& path, const CommandLine& line) {
  const bool is_whole_run = line.flags.contains("whole-run");
  if (is_whole_run && line.settings.view.steady)
    throw BadSetting("--whole-run and --steady exclude each other");
  const bool by_op = option(line, "by", "kernel", [](const std::string& text) {
    return parse_choice(text, diff_dimensions()) == 1;
  });
  Settings settings = line.settings;
  settings.view.by = by_op ? std::set{Dimension::op} : std::set<Dimension>();
  diff::Profile profile = diff::load_profile(path, settings);
  if (is_whole_run) profile.steps.reset();
  if (line.settings.view.steady && !profile.steps)
    complain(line.command.name,
             fmt::format("--steady found no repeating step in {}", profile.path));
  return profile;
}

int run_diff(const CommandLine& line) {
  if (line.operands.size() != 2)
    throw BadSetting(fmt::format("name two runs; usage: {}", line.command.usage));
  const size_t format = option(line, "format", "table", [](const std::string& text) {
    return parse_choice(lowercase(trimmed(text)) == "md" ? "markdown" : text, diff_formats());
  });
  const std::optional<diff::Limits> limits = limits_of(line);

  const diff::Profile before = load_side(line.operands[0], line);
  const diff::Profile after = load_side(line.operands[1], line);
  const diff::Comparison comparison = diff::compare(before, after, line.settings.view.steady);
  diff::Result result{.comparison = comparison, .view = line.settings.view};
  if (limits) result.gate = diff::judge(comparison, *limits);
  print_output("the comparison", format == 0
                                     ? diff::render_table(result, Terminal::of(STDOUT_FILENO))
                                 : format == 1 ? diff::render_json(result)
                                               : diff::render_markdown(result));
  if (!result.gate || result.gate->outcome == diff::GateResult::Outcome::passed) return 0;
  // The output may have gone to a file, and a job's log should say why it stopped.
  if (isatty(STDOUT_FILENO) == 0) {
    constexpr size_t kMaxTexts = 4;
    std::vector<std::string> texts = diff::gate_texts(comparison, *result.gate);
    texts.resize(std::min(texts.size(), kMaxTexts));
    complain(line.command.name, joined(texts, "; "));
  }
  return static_cast<int>(result.gate->outcome);
}

}  // namespace

Command diff_command() {
  return {
      .name = "gtime diff",
      .summary = "Compare two runs, and fail if the second is slower",
      .usage = "gtime diff [OPTIONS] OLD NEW",
      .description =
          "Compares two runs. Each is a run's folder, or a file from gtime report --format json.",
      .single_settings = {"include", "exclude", "steady", "top", "full-names"},
      .setting_help = {{"top", "Show the first N changes, or all; by default 20, and all in JSON"}},
      .options = {{"format", "FORMAT", "table, json or markdown (default table)", false,
                   diff_formats()},
                  {"by", "op", "Compare operators in place of kernels", false, diff_dimensions()},
                  {"whole-run", "",
                   "Compare the totals of the whole runs, even if they have steps"},
                  {"fail-over", "PERCENT",
                   "Exit with 1 if the step time, the GPU time or a large kernel's grew by more, "
                   "such as 5%, and with "
                   "2 if the runs cannot be compared"},
                  {"min-share", "PERCENT",
                   "The least share of the GPU time that such a kernel has (default 5%)"}},
      .run = run_diff};
}

}  // namespace gtime
