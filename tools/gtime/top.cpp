#include <fmt/format.h>
#include <unistd.h>

#include "gtime/commands.hpp"
#include "top/screen.hpp"

namespace gtime {
namespace {

std::vector<std::string_view> top_sort_keys() { return {"total", "launches", "mean", "name"}; }
std::vector<std::string_view> top_dimensions() { return {"kernel", "rank", "op"}; }

int run_top(const CommandLine& line) {
  constexpr std::array kKeys = {SortKey::total, SortKey::launches, SortKey::mean, SortKey::name};
  const std::string_view by = option(line, "by", "kernel", [](const std::string& text) {
    return top_dimensions()[parse_choice(text, top_dimensions())];
  });
  top::ViewState state{.sort = option(line, "sort", "total",
                                      [&](const std::string& text) {
                                        return kKeys.at(parse_choice(text, top_sort_keys()));
                                      }),
                       .by_rank = by == "rank",
                       .by_op = by == "op"};
  Settings settings = line.settings;
  settings.view.by = state.by_op ? std::set{Dimension::op} : std::set<Dimension>();
  const std::chrono::nanoseconds interval(
      option(line, "interval", "1s",
             [](const std::string& text) { return parse_duration_within(text, "100ms", "1h"); }));
  const bool once = option(line, "once", "off", parse_switch);
  const auto load = [&, folders = named_folders(line)] {
    return std::make_unique<top::Snapshot>(folders, settings);
  };
  if (!once && isatty(STDIN_FILENO) == 1 && isatty(STDOUT_FILENO) == 1 &&
      find_variable(environ, "TERM") != "dumb") {
    top::run_screen(load(), load, state, interval);
    return 0;
  }
  for (const top::FrameLine& each :
       top::frame_of(*load(), state, Terminal::of(STDOUT_FILENO).width, SIZE_MAX / 2))
    fmt::print("{}\n", each.text);
  print_output("the view");
  return 0;
}

}  // namespace

Command top_command() {
  return {
      .name = "gtime top",
      .summary = "Watch a running program",
      .usage = "gtime top [OPTIONS] [RUN...]",
      .description =
          "Shows the last 5 seconds of a running program, again and again; without RUN,\n"
          "the newest run in the current folder.",
      .single_settings = {"include", "exclude", "last"},
      .options = {{"sort", "KEY", "Sort by total, launches, mean or name (default total)", false,
                   top_sort_keys()},
                  {"by", "KEY", "Split each kernel's row by rank, or show operators with op", false,
                   top_dimensions()},
                  {"interval", "TIME", "How often to read the run (default 1s)"},
                  {"once", "", "Print one view as text, as is done where there is no terminal"}},
      .run = run_top};
}

}  // namespace gtime
