#include "export/flame.hpp"

#include <algorithm>

#include "report/labels.hpp"

namespace gtime {

std::vector<FlameStack> flame_stacks(const Summary& summary, std::optional<size_t> name_width) {
  std::vector<FlameStack> stacks;
  std::vector<KernelName> full_names;
  for (const std::vector<ReportLine>* lines : {&summary.lines, &summary.transfers}) {
    for (const ReportLine& line : *lines) {
      if (line.total_ns() < 1) continue;
      stacks.push_back({.line = &line});
      full_names.push_back({line.mangled, line.kind});
    }
  }
  const auto names = name_width ? short_names(full_names, *name_width) : std::vector<std::string>();
  for (size_t i = 0; i < stacks.size(); ++i) {
    auto& [frames, line] = stacks[i];
    frames.push_back(name_width ? names[i] : clean_text(line->name));
    if (!line->graph.empty() && line->kind != WorkKind::graph)
      frames.push_back(clean_text(line->graph));
    for (std::optional<size_t> at = line->origin; at; at = summary.origins[*at].parent) {
      const OriginNode& origin = summary.origins[*at];
      if (origin.kind != OriginNode::Kind::no_range && origin.kind != OriginNode::Kind::no_module)
        frames.push_back(clean_text(origin.text()));
    }
    if (line->process != nullptr) frames.push_back(process_text(*line->process));
    std::ranges::reverse(frames);
  }
  return stacks;
}

std::set<Dimension> recorded_origins(const Run& run) {
  std::set<Dimension> origins;
  for (const Process& process : run.processes) {
    if (!process.record.ranges.empty()) origins.insert(Dimension::range);
    if (process.info.settings.contains("stacks")) origins.insert(Dimension::site);
  }
  return origins;
}

}  // namespace gtime
