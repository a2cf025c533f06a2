#include <fmt/format.h>

#include "common/command_line.hpp"
#include "gtime/commands.hpp"
#include "os/files.hpp"
#include "serve/scraper.hpp"
#include "serve/server.hpp"

namespace gtime {
namespace {

std::string parse_textfile(const std::string& text) {
  if (text.ends_with(".prom")) return text;
  throw BadSetting(fmt::format("node_exporter reads only files named *.prom, not '{}'", text));
}

serve::Scraper scraper_of(const CommandLine& line) {
  const auto count = [](const std::string& text) { return parse_count(text, 0, 100'000); };
  const serve::SeriesLimits limits{option(line, "max-kernels", "50", count),
                                   option(line, "max-ranks", "16", count)};
  std::vector<std::filesystem::path> paths(line.operands.begin(), line.operands.end());
  if (paths.empty()) paths.emplace_back(".");
  for (const std::filesystem::path& path : paths) {
    if (std::filesystem::is_directory(path)) continue;
    if (std::filesystem::exists(path) || line.flags.contains("once"))
      throw BadSetting(fmt::format("{} is not a folder", path.native()));
    // It may have been started before the program.
    complain(line.command.name, fmt::format("{} does not exist yet", path.native()));
  }
  return {
      paths,
      option(line, "host", "", [](const std::string& text) { return std::string(trimmed(text)); }),
      limits};
}

int run_serve(const CommandLine& line) {
  const bool has_file = line.flags.contains("textfile");
  const std::string file = has_file ? option(line, "textfile", "", parse_textfile) : "";
  const serve::Address address = option(line, "listen", "9477", serve::parse_address);
  const std::chrono::nanoseconds interval(
      option(line, "interval", "15s",
             [](const std::string& text) { return parse_duration_within(text, "100ms", "1h"); }));
  const bool once = option(line, "once", "off", parse_switch);
  if (once && line.flags.contains("listen"))
    throw BadSetting("--once cannot be combined with --listen");
  if (!has_file && line.flags.contains("interval")) throw BadSetting("--interval needs --textfile");
  serve::Scraper scraper = scraper_of(line);

  const auto write_metrics = [&] {
    replace_file(file, scraper.scrape(), /*keep_permissions=*/true);
  };
  if (has_file) write_metrics();
  if (once) {
    if (!has_file) print_output("the metrics", scraper.scrape());
    return 0;
  }
  serve::Server server;
  if (has_file) {
    server.repeat(interval, [&] {
      try {
        write_metrics();
      } catch (const std::exception& error) {
        complain(line.command.name, error.what());
      }
    });
  }
  if (!has_file || line.flags.contains("listen"))
    complain(line.command.name,
             "listening on " + server.listen(address, [&] { return scraper.scrape(); }));
  server.run();
  return 0;
}

}  // namespace

Command serve_command() {
  return {
      .name = "gtime serve",
      .summary = "Give Prometheus the metrics of running programs",
      .usage = "gtime serve [OPTIONS] [FOLDER...]",
      .description =
          "Gives Prometheus the metrics of runs. A FOLDER is a run, or holds runs that come\n"
          "and go; by default it is the current one.",
      .options =
          {{"listen", "ADDRESS", "PORT on loopback, or HOST:PORT (default 127.0.0.1:9477)"},
           {"textfile", "FILE",
            "Keep FILE, named *.prom, up to date for node_exporter, and listen only with --listen"},
           {"interval", "TIME", "How often to write that file (default 15s)"},
           {"once", "", "Write that file, or else stdout, once and end"},
           {"host", "NAME", "Serve only the processes of this host"},
           {"max-kernels", "N", "Most kernels of a run with series of their own (default 50)"},
           {"max-ranks", "N", "Most ranks of a run with series for each kernel (default 16)"}},
      .run = run_serve};
}

}  // namespace gtime
