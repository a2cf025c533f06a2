// Shares a row's launches among the stacks that were sampled for it. A launch most likely comes
// from the same line as a sampled one that followed the same row.

#include <algorithm>
#include <utility>

#include "analysis/load/view.hpp"

namespace gtime {
namespace {

struct Samples {
  double launches = 0;
  double count = 0;
  std::map<uint16_t, double> by_stack;

  void add(const HostCall& call) {
    ++launches;
    if (call.stack == 0) return;
    ++count;
    ++by_stack[call.stack];
  }
};

}  // namespace

void find_stack_shares(Process& process, const std::vector<std::filesystem::path>& calls) {
  std::map<uint32_t, Samples> by_row;
  std::map<std::pair<uint32_t, uint32_t>, Samples> by_pair;  // of a row and the one before it
  std::map<int32_t, uint32_t> previous_of_thread;
  for (const std::filesystem::path& segment : calls) {
    read_calls(segment, [&](const HostCall& call) {
      if (!is_launch(call.kind) || !process.record.rows.contains(call.id)) return;
      by_row[call.id].add(call);
      by_pair[{call.id, std::exchange(previous_of_thread[call.thread], call.id)}].add(call);
    });
  }
  std::map<uint32_t, std::map<uint16_t, double>> by_graph;
  for (const auto& [rows, own] : by_pair) {
    const Row& row = process.record.rows.at(rows.first);
    const Samples& all = by_row[row.id];
    if (row.stack != 0) continue;
    const Samples& guide = own.count > 0 ? own : all;
    for (const auto& [stack, count] : guide.by_stack) {
      process.stack_shares[row.id][stack] += own.launches / all.launches * count / guide.count;
      by_graph[row.kernel][stack] += own.launches * count / guide.count;
    }
  }
  // A graph's kernels have the site of most of its replays.
  for (const auto& [id, row] : process.record.rows) {
    const auto* replays = find_by_id(by_graph, row.graph);
    if (replays != nullptr && row.stack == 0)
      process.stack_shares[id] = {
          {std::ranges::max_element(*replays, {}, [](const auto& each) { return each.second; })
               ->first,
           1}};
  }
}

}  // namespace gtime
