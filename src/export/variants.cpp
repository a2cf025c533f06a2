#include "export/variants.hpp"

#include <algorithm>

#include "names/demangle.hpp"
#include "report/labels.hpp"

namespace gtime {

uint64_t Work::mean_bytes() const {
  return part->totals->bytes /
         std::max<uint64_t>(1, part->totals->launches - part->untimed().excluded());
}

Works::Works(const Run& run) : parts_(parts_of(run, false)) {
  branches = branch_out(parts_, {Dimension::range, Dimension::site}).branches;
  for (const Branch& branch : branches) labels.push_back(clean_text(branch.text()));
  std::set<const Kernel*> split_graphs;
  for (const Part& part : parts_) {
    if (part.is_within_graph() && part.times->count > 0) split_graphs.insert(part.graph);
  }

  std::map<KernelKey, size_t> name_indexes;
  for (const Part& part : parts_) {
    if (!part.branch) continue;
    const auto [name, is_new] = name_indexes.try_emplace(part.kernel, names.size());
    if (is_new)
      names.push_back({part.kernel, clean_text(demangle(std::string(part.kernel.second)))});
    Work work{.index = all.size(),
              .part = &part,
              .name = name->second,
              .site = branches[*part.branch].site != CallSite() ? labels[*part.branch] : "",
              .graph = part.is_within_graph() ? clean_text(part.graph->mangled.text()) : "",
              .holds_kernels = part.is_graph() && split_graphs.contains(part.graph)};
    for (std::optional<size_t> at = part.branch; at; at = branches[*at].parent) {
      if (branches[*at].kind == Branch::Kind::range) work.ranges.push_back(*at);
    }
    std::ranges::reverse(work.ranges);
    std::optional<MostResources> resources;
    add_resources(resources, part);
    if (resources) work.resources = resources->most;
    all.push_back(std::move(work));
  }
  for (const Process& process : run.processes) by_row_[&process];
  for (const Work& work : all) by_row_[work.part->process][work.part->row] = &work;
}

}  // namespace gtime
