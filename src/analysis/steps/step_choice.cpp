// Loops nest: layers within a step, and steps between two checkpoints. This starts from the
// outermost, and goes inwards for as long as the inner loop is a step in its own right.

#include <cctype>
#include <set>

#include "analysis/steps/loops.hpp"
#include "names/kernel_kinds.hpp"
#include "names/spellings.hpp"
#include "names/text.hpp"

namespace gtime {
namespace {

// Iterations are examined in blocks, since single ones could keep in time with an outer loop.
constexpr size_t kBlocks = 5;
constexpr size_t kIterationsOfBlock = 12;
constexpr double kNearlyAll = 0.8;
// No layer of a model has so many different kernels.
constexpr size_t kMostKernelsOfLayer = 20;

// What nearly all the iterations of a loop have.
struct Contents {
  std::set<const Kernel*> kernels;  // copies and graphs too
  bool involves_host = false;       // a wait, a copy over the bus, a graph, or a second thread
};

bool crosses_bus(const Kernel* kernel) {
  return kernel->direction == "host_to_device" || kernel->direction == "device_to_host";
}

bool updates_weights(const Kernel* kernel) { return is_optimizer(kernel->mangled.text()); }

// "iter" only where a word begins, so not in "writer".
bool names_a_step(const std::string& label) {
  const std::string lower = lowercase(label);
  for (size_t at = lower.find("iter"); at != std::string::npos; at = lower.find("iter", at + 1)) {
    const auto before = static_cast<unsigned char>(at > 0 ? label[at - 1] : ' ');
    if (std::isalpha(before) == 0 || (std::islower(before) != 0 && label[at] == 'I')) return true;
  }
  return holds_any(lower, {"step"});
}

bool has_wait_after(const Trace& trace, std::span<const TracedLaunch> launches) {
  const TracedLaunch* next = launches.data() + launches.size();
  const bool is_last = next == trace.launches.data() + trace.launches.size();
  return std::ranges::any_of(
      trace.calls_in(launches.front().call_ns, is_last ? INT64_MAX : next->call_ns),
      [](const HostCall& call) { return is_synchronize(call.kind); });
}

Contents contents_of(const Loop& loop, const Trace& trace) {
  const size_t all = loop.starts.size() - 1;
  const size_t sampled = std::min(all, kBlocks * kIterationsOfBlock);
  std::map<const Kernel*, size_t> holders;
  size_t with_host = 0;
  for (size_t sample = 0; sample < sampled; ++sample) {
    const size_t at =
        sample + (all - sampled) * (2 * (sample / kIterationsOfBlock) + 1) / (2 * kBlocks);
    const auto launches = std::span(trace.launches).subspan(loop.starts[at], loop.length_of(at));
    std::set<const Kernel*> kernels;
    bool involves_host = has_wait_after(trace, launches);
    for (const TracedLaunch& launch : launches) {
      kernels.insert(trace.facts(launch).kernel);
      involves_host = involves_host || launch.thread != launches.front().thread;
    }
    for (const Kernel* kernel : kernels) {
      ++holders[kernel];
      involves_host = involves_host || kernel->kind == WorkKind::graph || crosses_bus(kernel);
    }
    with_host += involves_host ? 1 : 0;
  }
  const auto is_common = [&](size_t count) {
    return static_cast<double>(count) >= kNearlyAll * static_cast<double>(sampled);
  };
  Contents contents{.involves_host = is_common(with_host)};
  for (const auto& [kernel, count] : holders) {
    if (is_common(count)) contents.kernels.insert(kernel);
  }
  return contents;
}

bool is_step_within(const Loop& inner, const Loop& outer, const Trace& trace) {
  constexpr size_t kFewParts = 5;
  constexpr int kFewestKernelsOfModel = 8;
  if (!outer.range.empty() && !holds_any(lowercase(outer.range), {"epoch"})) return false;
  const Contents own = contents_of(inner, trace);
  const auto is_upload = [](const Kernel* kernel) { return kernel->direction == "host_to_device"; };
  size_t added = 0;
  for (const Kernel* kernel : contents_of(outer, trace).kernels) {
    if (own.kernels.contains(kernel)) continue;
    // A step takes in its own data, and updates the weights.
    if (is_upload(kernel) && std::ranges::none_of(own.kernels, is_upload)) return false;
    if (updates_weights(kernel)) return false;
    added += is_transfer(kernel->kind) ? 0 : 1;
  }
  // What has the optimizer and a model is the step, however much an evaluation adds.
  const auto is_of_model = [](const Kernel* kernel) {
    return !holds_any(kernel->mangled.text(), {"multi_tensor_apply"});
  };
  if (std::ranges::any_of(own.kernels, updates_weights) &&
      std::ranges::count_if(own.kernels, is_of_model) >= kFewestKernelsOfModel)
    return true;
  // A few unlike parts make up one step, as the layers of a shallow model do with its head.
  if (added > 0 && inner.iterations < kFewParts * outer.iterations &&
      inner.even_work_ns < kNearlyAll * inner.work_ns)
    return false;
  const size_t kernels = own.kernels.size();
  // Logging and checkpoints come at fixed distances. A solver's iterations vary.
  if (kernels <= (outer.varies ? std::max<size_t>(7, 4 * added) : 2 * added)) return false;
  return own.involves_host || !inner.range.empty() ||
         (kernels >= kMostKernelsOfLayer && kernels >= 4 * added);
}

// A tuner's trials can outweigh a short job. But they come first, differ, and have few kernels, of
// which ever more are new.
const Loop& heaviest_of(const std::vector<Loop>& loops, const Trace& trace) {
  constexpr size_t kMaxExamined = 256;
  const auto weight_of = [&](const Loop& loop) {
    const size_t middle = (loop.starts.size() - 1) / 2;
    std::set<const Kernel*> kernels;
    for (size_t at = 0; at < std::min(loop.length_of(middle), kMaxExamined); ++at)
      kernels.insert(trace.facts(trace.launches[loop.starts[middle] + at]).kernel);
    const bool has_graph = std::ranges::any_of(
        kernels, [](const Kernel* kernel) { return kernel->kind == WorkKind::graph; });
    return (loop.even_work_ns + loop.work_ns / 20) *
           std::sqrt(kernels.size() + (has_graph ? kMostKernelsOfLayer : 0)) *
           (loop.is_last ? 3 : 1) * (loop.late_firsts > 2 ? 0.1 : 1);
  };
  std::vector<double> weights(loops.size());
  std::ranges::transform(loops, weights.begin(), weight_of);
  return loops[std::ranges::max_element(weights) - weights.begin()];
}

// Those that hold `share` of its work and run at the same time, from the outermost inwards.
std::vector<const Loop*> loops_round(const Loop& main, double share,
                                     const std::vector<Loop>& loops) {
  // A mark may also occur long before or after its loop, so only the middle counts.
  const auto at = [](const Loop& loop, size_t quarters) {
    return loop.starts[quarters * (loop.starts.size() - 1) / 4];
  };
  std::vector<const Loop*> found;
  for (const Loop& loop : loops) {
    if (loop.work_ns >= share * main.work_ns && at(loop, 1) <= at(main, 2) &&
        at(main, 2) <= at(loop, 3))
      found.push_back(&loop);
  }
  std::ranges::stable_sort(found, {}, &Loop::iterations);
  return found;
}

// A mark that some steps lack, or have twice, gives nearly the same loop, but a less even one.
const Loop& most_even_of(const Loop& step, const std::vector<Loop>& loops) {
  constexpr double kClearlyMoreEven = 0.7;
  const Loop* best = &step;
  for (const Loop* loop : loops_round(step, kNearlyAll, loops)) {
    const bool is_alike = 10 * loop->iterations < 18 * step.iterations &&
                          10 * step.iterations < 18 * loop->iterations;
    if (is_alike && step.range.empty() && loop->spread < kClearlyMoreEven * best->spread)
      best = loop;
  }
  return *best;
}

// Many marks give the same loop, each from another point of the step. The step begins with a range,
// or else where the host takes longest between two launches.
const Loop& best_start_of(const Loop& step, const std::vector<Loop>& loops, const Trace& trace) {
  const auto merit = [&](const Loop& loop) {
    std::vector<int64_t> pauses_ns(1);
    for (const uint32_t start : loop.starts) {
      if (start > 0 && start < trace.launches.size())
        pauses_ns.push_back(trace.launches[start].call_ns - trace.launches[start - 1].call_ns);
    }
    return std::pair(!loop.range.empty(), quantile_of(std::move(pauses_ns), 0.5));
  };
  const Loop* best = &step;
  auto best_merit = merit(step);
  const size_t slack = 2 + step.iterations / 200;
  for (const Loop* loop : loops_round(step, kNearlyAll, loops)) {
    if (loop->iterations + slack < step.iterations ||
        loop->starts.size() > step.starts.size() + slack)
      continue;
    if (const auto own = merit(*loop); own > best_merit)
      std::tie(best, best_merit) = std::pair(loop, own);
  }
  return *best;
}

}  // namespace

const Loop* choose_step(const std::vector<Loop>& loops, const Trace& trace) {
  constexpr size_t kMaxTries = 12;
  if (loops.empty()) return nullptr;
  const Loop& heaviest = heaviest_of(loops, trace);
  for (const Loop* loop : loops_round(heaviest, 0.5, loops)) {
    if (names_a_step(loop->range)) return loop;
  }
  const Loop* step = loops_round(heaviest, 0.7, loops).front();
  size_t tried = step->iterations;
  size_t tries = 0;
  // What only the outer loop does, such as an evaluation, can be most of the work.
  for (const Loop* inner : loops_round(heaviest, 0.3, loops)) {
    if (10 * inner->iterations < 18 * step->iterations || 10 * inner->iterations < 11 * tried)
      continue;
    if (++tries > kMaxTries) break;
    tried = inner->iterations;
    if (is_step_within(*inner, *step, trace)) step = inner;
  }
  return &best_start_of(most_even_of(*step, loops), loops, trace);
}

}  // namespace gtime
