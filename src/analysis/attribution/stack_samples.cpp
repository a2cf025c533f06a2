#include "analysis/attribution/stack_samples.hpp"

#include <utility>

namespace gtime {
namespace {

// A launch that the view lacks counts only where there is no other.
constexpr double kHiddenWeight = 1e-12;
// The Likeness of a row without stacks, such as that of a size which is used once.
constexpr int kNearInTime = 2;

struct Seen {
  double launches = 0;
  StackSamples::Counts stacks;
  // Until it has one of its own: the latest stack of its kernel in a like context, at each launch.
  StackSamples::Counts of_kernel;
  uint16_t latest = 0;
  double since_latest = 0;  // launches

  void add(uint16_t stack, double weight, uint16_t& latest_of_kernel) {
    launches += weight;
    if (stack == 0) {
      since_latest += weight;
      if (latest == 0 && latest_of_kernel != 0) of_kernel[latest_of_kernel] += weight;
      return;
    }
    latest_of_kernel = stack;
    stacks[latest != 0 ? latest : stack] += since_latest / 2;
    stacks[stack] += since_latest / 2 + weight;
    latest = stack;
    since_latest = 0;
  }
};

}  // namespace

StackSamples::StackSamples(const ProcessRecord& record,
                           const std::vector<std::filesystem::path>& calls, const IsShown& is_shown)
    : record_(record) {
  struct OfThread {
    uint32_t previous = 0;
    uint32_t previous_kernel = 0;
    std::map<LaunchContext, Seen> by_context;
    std::map<LaunchContext, uint16_t> latest_stacks;  // with kernels in place of rows
  };
  std::map<int32_t, OfThread> threads;
  for (const std::filesystem::path& segment : calls) {
    read_calls(segment, [&](const HostCall& call) {
      const Row* row = is_launch(call.kind) ? find_by_id(record.rows, call.id) : nullptr;
      if (row == nullptr) return;
      OfThread& thread = threads[call.thread];
      Seen& seen =
          thread.by_context[{call.id, std::exchange(thread.previous, call.id), call.depth}];
      seen.add(row->stack != 0 ? static_cast<uint16_t>(row->stack) : call.stack,
               is_shown(call.start_ns) ? 1 : kHiddenWeight,
               thread.latest_stacks[{
                   row->kernel, std::exchange(thread.previous_kernel, row->kernel), call.depth}]);
    });
  }
  std::set<uint32_t> traced_rows;
  for (auto& [id, thread] : threads) {
    for (auto& [context, seen] : thread.by_context) {
      traced_rows.insert(context.row);
      if (seen.latest != 0) seen.stacks[seen.latest] += seen.since_latest;
    }
  }
  for (const FirstStack& first : record.first_stacks) {
    const Row* row = find_by_id(record.rows, first.row);
    if (row == nullptr || row->stack != 0) continue;
    Seen& seen = threads[first.thread].by_context[{first.row, first.previous_row, first.depth}];
    if (seen.stacks.empty()) seen.stacks[first.stack] = seen.launches > 0 ? seen.launches : 1;
  }
  // With Python frames too, it is the program's own thread that runs the backward pass.
  const auto is_of_engine = [&](const auto& counted) {
    const CallStack* stack = find_by_id(record.stacks, counted.first);
    return stack != nullptr && !stack->autograd_node.empty() && stack->python.empty();
  };
  for (const auto& [id, thread] : threads) {
    const bool is_autograd = std::ranges::any_of(thread.by_context, [&](const auto& each) {
      return std::ranges::any_of(each.second.stacks, is_of_engine);
    });
    if (is_autograd) autograd_threads_.insert(id);
    for (const auto& [own, seen] : thread.by_context) {
      const LaunchContext context{own.row, own.previous, own.depth, is_autograd};
      if (seen.launches > 0) launches_[context] += seen.launches;
      // Nothing tells which of them had most.
      if (!traced_rows.contains(context.row)) launches_[context] = 1;
      for (const Likeness& likeness : likenesses_of(context)) {
        const bool is_near_in_time = std::get<0>(likeness) == kNearInTime;
        for (const auto& [stack, count] : is_near_in_time ? seen.of_kernel : seen.stacks)
          samples_[likeness][stack] += count;
      }
    }
  }
}

std::array<StackSamples::Likeness, 7> StackSamples::likenesses_of(
    const LaunchContext& context) const {
  const auto kernel_of = [&](uint32_t id) {
    const Row* row = find_by_id(record_.rows, id);
    return row != nullptr ? row->kernel : 0;
  };
  const auto& [row, previous, depth, is_autograd] = context;
  return {{{0, row, previous, depth, is_autograd},
           {1, row, 0, depth, is_autograd},
           {kNearInTime, row, previous, depth, is_autograd},
           {3, kernel_of(row), kernel_of(previous), depth, is_autograd},
           {4, kernel_of(row), 0, depth, is_autograd},
           {5, row, 0, 0, is_autograd},
           {6, kernel_of(row), 0, 0, is_autograd}}};
}

StackSamples::Counts StackSamples::stacks_of(const LaunchContext& context) const {
  for (const Likeness& likeness : likenesses_of(context)) {
    if (const auto found = samples_.find(likeness); found != samples_.end()) return found->second;
  }
  return {{0, 1}};
}

}  // namespace gtime
