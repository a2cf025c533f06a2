// The input of flamegraph.pl: frames between semicolons, a space, and nanoseconds.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "export/export.hpp"
#include "export/flame.hpp"
#include "export/writer.hpp"

namespace gtime {
namespace {

constexpr size_t kFoldedNameWidth = 120;

std::string folded_frame(std::string text) {
  std::ranges::replace(text, ';', ':');
  return text.empty() ? "[empty]" : text;
}

// A number at its end would be read as the first count of a differential graph.
std::string last_frame(std::string text) {
  const size_t before_number = text.find_last_not_of("0123456789.");
  if (before_number < text.size() && text[before_number] == ' ') text[before_number] = '_';
  return folded_frame(std::move(text));
}

}  // namespace

void export_folded(ExportJob& job, const Destination& destination) {
  std::string root = "GPU time";
  if (is_simulated(job.run)) root += " [simulated]";
  if (job.summary.counts.untimed.sampled_out() > 0) root += " [sampled]";
  if (job.summary.counts.untimed.filtered() > 0) root += " [filtered]";
  if (!job.run.complete) root += " [incomplete]";
  const auto width = job.view.full_names ? std::nullopt : std::optional(kFoldedNameWidth);
  std::map<std::string, double> totals_ns;
  for (const auto& [frames, line] : flame_stacks(job.summary, width)) {
    std::string stack = root;
    for (const std::string& frame : frames)
      stack += ';' + (&frame == &frames.back() ? last_frame(frame) : folded_frame(frame));
    totals_ns[stack] += line->total_ns();
  }
  Writer writer(destination);
  for (const auto& [stack, ns] : totals_ns)
    writer.buffer() += fmt::format("{} {}\n", stack, std::llround(ns));
  writer.finish();
}

}  // namespace gtime
