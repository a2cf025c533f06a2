#include "analysis/attribution/attribution.hpp"

#include "analysis/attribution/backward_causes.hpp"
#include "analysis/attribution/torch_stacks.hpp"

namespace gtime {
namespace {

std::set<uint32_t> backward_stacks_of(const ProcessRecord& record) {
  std::set<uint32_t> stacks;
  for (const auto& [id, stack] : record.stacks) {
    if (!autograd_node_of(record, id).empty()) stacks.insert(id);
  }
  return stacks;
}

// A launch that no aligned pass had gets the causes of others from its stack.
class CauseShares {
 public:
  CauseShares(BackwardCauses causes, const StackSamples& samples) : by_context_(std::move(causes)) {
    for (const auto& [context, counts] : by_context_) {
      auto& of_stack = by_stack_[most_common(samples.stacks_of(context))];
      for (const auto& [cause, count] : counts) of_stack[cause] += count;
    }
  }

  std::map<BackwardCause, double> of(const LaunchContext& context, uint16_t stack) const {
    if (const auto own = by_context_.find(context); own != by_context_.end())
      return as_shares(own->second);
    const auto like = by_stack_.find(stack);
    return like != by_stack_.end() ? as_shares(like->second)
                                   : std::map<BackwardCause, double>{{{}, 1}};
  }

 private:
  BackwardCauses by_context_;
  std::map<uint16_t, std::map<BackwardCause, double>> by_stack_;
};

// A graph's kernels have the stack of their capture, or else that of most of its replays.
void add_rows_within_graphs(Attributions& rows, const ProcessRecord& record,
                            const std::set<uint32_t>& backward_stacks) {
  std::map<uint32_t, AttributionShares> by_graph;
  for (const auto& [id, counts] : rows) {
    for (const auto& [attribution, count] : counts)
      by_graph[record.rows.at(id).kernel][attribution] += count;
  }
  for (const auto& [id, row] : record.rows) {
    const AttributionShares* replays = find_by_id(by_graph, row.graph);
    if (rows.contains(id) || (row.stack == 0 && replays == nullptr)) continue;
    Attribution attribution = replays != nullptr ? most_common(*replays) : Attribution();
    if (row.stack != 0) attribution.stack = static_cast<uint16_t>(row.stack);
    attribution.is_backward = attribution.is_backward || backward_stacks.contains(row.stack);
    rows[id] = {{attribution, 1}};
  }
}

}  // namespace

std::vector<std::string> module_path_of(const ProcessRecord& record, const Attribution& launch) {
  if (!launch.is_backward) return modules_of(record, launch.stack);
  std::vector<std::string> path = modules_of(record, launch.cause.stack);
  path.resize(std::min<size_t>(path.size(), launch.cause.modules));
  path.emplace_back(kBackward);
  return path;
}

bool has_backward_pass(const ProcessRecord& record) { return !backward_stacks_of(record).empty(); }

Attributions attribute_launches(const ProcessRecord& record,
                                const std::vector<std::filesystem::path>& calls,
                                const IsShown& is_shown, bool with_causes) {
  if (record.stacks.empty()) return {};
  const StackSamples samples(record, calls, is_shown);
  const std::set<uint32_t> backward_stacks = backward_stacks_of(record);
  const CauseShares causes(
      with_causes && !backward_stacks.empty()
          ? find_backward_causes(record, load_trace(record, {.calls = calls}, {}), samples)
          : BackwardCauses(),
      samples);
  Attributions rows;
  for (const auto& [context, launches] : samples.launches()) {
    AttributionShares& counts = rows[context.row];
    for (const auto& [stack, share] : as_shares(samples.stacks_of(context))) {
      if (!context.is_of_autograd_thread && !backward_stacks.contains(stack)) {
        counts[{stack}] += launches * share;
        continue;
      }
      for (const auto& [cause, of_cause] : causes.of(context, stack))
        counts[{stack, true, cause}] += launches * share * of_cause;
    }
  }
  add_rows_within_graphs(rows, record, backward_stacks);
  for (auto& [id, counts] : rows) counts = as_shares(std::move(counts));
  return rows;
}

}  // namespace gtime
