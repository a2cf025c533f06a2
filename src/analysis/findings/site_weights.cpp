#include "analysis/findings/site_weights.hpp"

#include <algorithm>

namespace gtime {
namespace {

bool are_neighbours(const CallSite& one, const CallSite& other) {
  constexpr int64_t kNeighbourLines = 3;
  return one == other ||
         (one.line != 0 && one.file == other.file && one.function == other.function &&
          std::abs(int64_t{one.line} - other.line) <= kNeighbourLines);
}

}  // namespace

void SiteWeights::add_stack(uint16_t stack, double weight, uint32_t row) {
  if (weight > 0) entries_.push_back({stack, input_.kernel_of(row), weight});
}

void SiteWeights::add_row(uint32_t row, double weight) {
  const auto* stacks = find_by_id(input_.steps.launch_stacks, row);
  // A kernel within a graph is launched by the graph's replay.
  const Row* own = find_by_id(input_.record.rows, row);
  for (auto other = input_.record.rows.begin();
       stacks == nullptr && own != nullptr && own->graph != 0 && other != input_.record.rows.end();
       ++other) {
    if (other->second.kernel == own->graph)
      stacks = find_by_id(input_.steps.launch_stacks, other->first);
  }
  if (stacks == nullptr) return add_stack(0, weight);
  double samples = 0;
  for (const auto& [stack, count] : *stacks) samples += count;
  for (const auto& [stack, count] : *stacks) add_stack(stack, weight * count / samples, row);
}

double SiteWeights::total() const {
  double sum = 0;
  for (const Entry& entry : entries_) sum += entry.weight;
  return sum;
}

SiteWeights::Heaviest SiteWeights::heaviest(size_t outwards) const {
  const auto is_python = [&](const Entry& entry) {
    const CallStack* stack = find_by_id(input_.record.stacks, entry.stack);
    return stack != nullptr && !stack->python.empty();
  };
  const bool has_python = std::ranges::any_of(entries_, is_python);
  std::map<CallSite, std::pair<Heaviest, double>> by_site;  // with the weight of its stack
  for (const Entry& entry : entries_) {
    if (entry.stack == 0 || (has_python && !is_python(entry))) continue;
    const std::vector<CallSite> sites = sites_of(entry);
    const size_t at = std::min(outwards, sites.size() - 1);
    auto& [known, stack_weight] = by_site[sites[at]];
    known.weight += entry.weight;
    if (entry.weight <= stack_weight) continue;
    stack_weight = entry.weight;
    known = {sites[at], at + 1 < sites.size() ? sites[at + 1] : CallSite(), entry.stack,
             known.weight};
  }
  if (by_site.empty()) return {.weight = total(), .with_neighbours = total()};
  Heaviest found = std::ranges::max_element(by_site, {}, [](const auto& each) {
                     return each.second.first.weight;
                   })->second.first;
  for (const auto& [site, known] : by_site) {
    if (are_neighbours(site, found.site)) found.with_neighbours += known.first.weight;
  }
  return found;
}

void SiteWeights::remove(const CallSite& site, size_t outwards) {
  std::erase_if(entries_, [&](const Entry& entry) {
    const std::vector<CallSite> sites = sites_of(entry);
    return are_neighbours(sites[std::min(outwards, sites.size() - 1)], site);
  });
}

std::vector<CallSite> SiteWeights::sites_of(const Entry& entry) const {
  return input_.sites.sites_of(
      input_.record, entry.stack,
      entry.kernel != nullptr ? std::string_view(entry.kernel->mangled.text()) : "");
}

}  // namespace gtime
