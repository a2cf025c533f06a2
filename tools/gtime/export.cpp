#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <list>

#include "analysis/load/view.hpp"
#include "export/flame.hpp"
#include "export/timeline.hpp"
#include "gtime/commands.hpp"
#include "gtime/export_formats.hpp"
#include "gtime/interruption.hpp"
#include "gtime/progress.hpp"
#include "os/files.hpp"
#include "report/units.hpp"

namespace gtime {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRankField = "%r";

Period period_of(const CommandLine& line) {
  if (line.settings.view.last_ns && (line.flags.contains("from") || line.flags.contains("to")))
    throw BadSetting("--last (GTIME_LAST) cannot be combined with --from or --to");
  Period period{option(line, "from", "0", parse_duration)};
  if (line.flags.contains("to")) period.to_ns = option(line, "to", "", parse_duration);
  if (period.to_ns <= period.from_ns) throw BadSetting("--to must be later than --from");
  return period;
}

// Variables, which may be meant for reports, count only where the flag would.
View view_for(const ExportFormat& format, const CommandLine& line, const Run& run) {
  View view = line.settings.view;
  if (!format.takes("by")) view.by.clear();
  if (!format.takes("sort")) view.sort = SortKey::total;
  if (!format.takes("raw")) view = {};
  if (format.write == export_folded && view.by.empty()) view.by = recorded_origins(run);
  return view;
}

std::string output_pattern(const ExportFormat& format, const CommandLine& line, const Run& run) {
  if (const auto given = line.flags.find("output"); given != line.flags.end()) {
    check_value("--output", given->second);
    return given->second;
  }
  if (!format.has_timeline()) return Destination::kStandardOutput;
  fs::path name = fs::canonical(run.folders.front()).filename();
  if (name.extension() == ".gtime") name.replace_extension();
  return name.native() + std::string(split(format.endings, " ").front());
}

struct PlannedFile {
  std::optional<int32_t> rank;
  std::string name;
};

std::vector<PlannedFile> plan_files(const ExportFormat& format, const CommandLine& line,
                                    const Run& run) {
  const std::string pattern = output_pattern(format, line, run);
  if (pattern == Destination::kStandardOutput && format.write == export_perfetto &&
      isatty(STDOUT_FILENO) == 1)
    throw BadSetting("perfetto is binary, and stdout is a terminal; name a file with -o");
  if (!line.flags.contains("output") || pattern.find(kRankField) == std::string::npos)
    return {{.name = pattern}};
  if (format.write != export_chrome && format.write != export_perfetto)
    throw BadSetting("--output: %r is only for perfetto and chrome");
  const std::vector<int32_t> ranks = ranks_of(run);
  if (ranks.empty())
    throw BadSetting("--output: no process of the run launched, so %r stands for nothing");
  std::vector<PlannedFile> files;
  for (const int32_t rank : std::set(ranks.begin(), ranks.end()))
    files.push_back({rank, replaced(pattern, kRankField, std::to_string(rank))});
  return files;
}

uint64_t bytes_of(const SegmentsByProcess& segments) {
  uint64_t bytes = 0;
  for (const auto& [process, files] : segments) {
    for (const fs::path& file : files) bytes += size_if_present(file);
  }
  return bytes;
}

// Returns what to tell the user. The files appear together, or none does.
std::vector<std::string> write_files(const ExportFormat& format, ExportJob& job,
                                     const std::vector<PlannedFile>& files, bool overwrite) {
  const bool to_stdout = files.front().name == Destination::kStandardOutput;
  std::optional<DeferredInterruption> interruption;
  if (!to_stdout) interruption.emplace();
  std::list<Destination> destinations;
  for (const PlannedFile& file : files) destinations.emplace_back(file.name, overwrite);

  ProgressBar progress(to_stdout && isatty(STDOUT_FILENO) == 1 ? 0 : bytes_of(job.segments));
  job.on_progress = [&](uint64_t bytes) {
    DeferredInterruption::check();
    progress.advance(bytes);
  };
  std::vector<std::string> messages;
  const std::vector<std::string> common_caveats = job.caveats;
  auto destination = destinations.begin();
  for (const PlannedFile& file : files) {
    job.rank = file.rank;
    job.caveats = common_caveats;
    format.write(job, *destination++);
    for (const std::string& caveat : job.caveats) {
      if (std::ranges::count(messages, caveat) == 0) messages.push_back(caveat);
    }
  }
  DeferredInterruption::check();
  uint64_t bytes = 0;
  for (Destination& each : destinations) {
    if (each.is_file()) bytes += fs::file_size(each.draft());
    each.commit();
  }
  if (destinations.front().is_file()) {
    const std::string others = files.size() > 1 ? " to " + files.back().name : "";
    messages.push_back(
        fmt::format("wrote {}{} ({})", files.front().name, others, format_bytes(bytes)));
  }
  return messages;
}

int run_export(const CommandLine& line) {
  const ExportFormat& format = chosen_format(line);
  Period period = period_of(line);
  const bool overwrite = option(line, "overwrite", "off", parse_switch);
  Run run = load_named_run(line);
  if (run.last) period.from_ns = run.last->from_ns - run.info.started_unix_ns;
  const std::vector<PlannedFile> files = plan_files(format, line, run);
  const View view = view_for(format, line, run);
  if (format.has_timeline()) attribute_launches(run, {Dimension::module, Dimension::range});
  if (view.by != line.settings.view.by) attribute_launches(run, view.by);
  const Summary summary = summarize(run, view);
  ExportJob job{.run = run,
                .summary = summary,
                .view = view,
                .period = period,
                .segments = run.segments(),
                .call_segments = run.segments(kCallsSuffix),
                .caveats = caveats_of(run, summary)};
  for (const std::string& message : write_files(format, job, files, overwrite))
    complain(line.command.name, message);
  return 0;
}

}  // namespace

Command export_command() {
  return {.name = "gtime export",
          .summary = "Write a run as a web page, a timeline, a table or a database",
          .usage = "gtime export [OPTIONS] [RUN...]",
          .description =
              "Writes a run for other programs; without RUN, the newest in the current folder.\n"
              "Tables go to stdout, and the rest to a file that is named after the run.",
          .scopes = {Setting::Scope::view},
          .single_settings = {"include", "exclude"},
          .setting_help = {{"top",
                            "Write the first N rows of a table, or all; by default 20 in Markdown, "
                            "and all in CSV"}},
          .options = {{"format", "FORMAT",
                       fmt::format("{}; by default, as the output's name ends",
                                   fmt::join(export_format_names(), ", ")),
                       false, export_format_names()},
                      {"output", "FILE",
                       "Write there, or to stdout for -. With .gz it is compressed; with %r, each "
                       "rank of a perfetto or chrome timeline gets a file"},
                      {"overwrite", "", "Replace a file that exists"},
                      {"from", "TIME", "Start the timeline this long into the run, such as 1.5s"},
                      {"to", "TIME", "End the timeline this long into the run"}},
          .run = run_export};
}

}  // namespace gtime
