// Cuts a trace into forward and backward passes, and gives each backward launch the module and the
// range of its forward one.

#include "analysis/attribution/backward_causes.hpp"

#include <utility>

#include "analysis/attribution/alignment.hpp"
#include "analysis/attribution/torch_stacks.hpp"
#include "names/operators.hpp"

namespace gtime {
namespace {

constexpr size_t kMaxForwardLaunches = 16'384;
// Of the table that aligns one pass, and of all: about a second's work.
constexpr size_t kMaxCells = size_t{1} << 26;
constexpr size_t kMaxCellsInAll = size_t{1} << 29;
// A forward pass may wait for a later backward one, as a GAN's generator does.
constexpr uint8_t kMostPassesWaited = 2;

struct StackFacts {
  std::vector<std::string> modules;
  AlignedLaunch::Kinds kinds = 0;
  bool is_backward = false;
  bool is_within_node = false;  // natively, so that it is not a forward pass that runs again
  bool follows_node = false;    // it adds up or stores the gradients of the node before it
};

std::map<uint16_t, StackFacts> facts_of_stacks(const ProcessRecord& record) {
  std::map<uint16_t, StackFacts> facts;
  std::map<std::string, AlignedLaunch::Kinds> kinds;
  for (const auto& [id, stack] : record.stacks) {
    const std::string node = autograd_node_of(record, id);
    StackFacts& own = facts[static_cast<uint16_t>(id)] = {
        .modules = modules_of(record, id),
        .is_backward = !node.empty(),
        .is_within_node = !stack.autograd_node.empty(),
        .follows_node = node == kAutogradEngine || node == "AccumulateGrad"};
    if (!own.is_backward || own.follows_node) continue;
    if (kinds.size() < AlignedLaunch::kMaxKinds)
      kinds.try_emplace(autograd_key(node), AlignedLaunch::Kinds{1} << kinds.size());
    if (const auto kind = kinds.find(autograd_key(node)); kind != kinds.end())
      own.kinds = kind->second;
  }
  for (auto& [id, own] : facts) {
    if (own.is_backward) continue;
    for (const std::string& key : forward_keys_of(record, id)) {
      if (const auto kind = kinds.find(key); kind != kinds.end()) own.kinds |= kind->second;
    }
  }
  return facts;
}

class CauseFinder {
 public:
  CauseFinder(const ProcessRecord& record, const Trace& trace, const StackSamples& samples)
      : record_(record), trace_(trace), samples_(samples), facts_(facts_of_stacks(record)) {}

  BackwardCauses find() && {
    std::map<int32_t, uint32_t> previous_rows;
    for (const TracedLaunch& traced : trace_.launches) {
      const LaunchContext context{traced.row,
                                  std::exchange(previous_rows[traced.thread], traced.row),
                                  traced.depth, samples_.is_autograd_thread(traced.thread)};
      const Row& row = *trace_.facts(traced).row;
      const Launch& launch = likely_launch(context, row);
      Passes& passes = by_device_[row.device];
      if (launch.is_backward) {
        if (passes.backward.empty()) passes.range = range_open_at(passes.thread, traced.call_ns);
        passes.backward.push_back(&launch);
      } else if (launch.aligned.kinds != 0) {
        finish(passes);
        passes.thread = traced.thread;
        if (passes.forward.size() == 2 * kMaxForwardLaunches) keep_latest(passes);
        passes.forward.push_back({&launch});
      }
    }
    for (auto& [device, passes] : by_device_) finish(passes);
    return std::move(causes_);
  }

 private:
  using Causes = BackwardCauses::mapped_type;

  struct Launch {
    LaunchContext context;
    StackSamples::Counts stacks;  // their shares; of a forward launch, only those with gradients
    const StackFacts* facts = nullptr;  // of the most common
    bool is_backward = false;
    bool is_recomputed = false;  // as under activation checkpointing
    uint32_t range = 0;
    AlignedLaunch aligned;
  };
  struct ForwardLaunch {
    const Launch* launch = nullptr;
    uint8_t passes_waited = 0;
  };
  // Those of one device. A backward pass ends at the next forward launch that autograd has a node
  // for, so that a data loader's copies do not cut it.
  struct Passes {
    std::vector<ForwardLaunch> forward;
    std::vector<const Launch*> backward;
    int32_t thread = 0;  // of the forward pass
    uint32_t range = 0;  // round the call of backward()
  };

  static void keep_latest(Passes& passes) {
    auto& forward = passes.forward;
    forward.erase(forward.begin(), forward.end() - std::min(forward.size(), kMaxForwardLaunches));
  }

  const Launch& likely_launch(const LaunchContext& context, const Row& row) {
    const auto [entry, is_new] = launches_.try_emplace(context);
    if (!is_new) return entry->second;
    StackSamples::Counts stacks = samples_.stacks_of(context);
    const bool is_backward =
        context.is_of_autograd_thread || facts_[most_common(stacks)].is_backward;
    const auto lacks_gradient = [&](const auto& each) { return facts_[each.first].kinds == 0; };
    if (!is_backward && !std::ranges::all_of(stacks, lacks_gradient)) {
      std::erase_if(stacks, lacks_gradient);
      for (const auto& [stack, count] : stacks) forward_stacks_[facts_[stack].modules] = stack;
    }
    const StackFacts& facts = facts_[most_common(stacks)];
    const bool is_recomputed = is_backward && !facts.is_within_node && !facts.modules.empty();
    const LibraryCall* call = find_by_id(record_.library_calls, row.call);
    return entry->second = {
               context,
               as_shares(std::move(stacks)),
               &facts,
               is_backward,
               is_recomputed,
               row.range,
               {is_recomputed ? 0 : facts.kinds, call != nullptr ? call->sizes.flops : 0}};
  }

  // The innermost. The times that are asked about never go back.
  uint32_t range_open_at(int32_t thread, int64_t ns) {
    const auto has_ended = [&](const HostCall* visit) { return visit->end_ns() < ns; };
    for (; next_call_ < trace_.calls.size() && trace_.calls[next_call_].start_ns <= ns;
         ++next_call_) {
      const HostCall& call = trace_.calls[next_call_];
      if (call.kind == CallKind::range && !has_ended(&call)) visits_[call.thread].push_back(&call);
    }
    std::vector<const HostCall*>& open = visits_[thread];
    std::erase_if(open, has_ended);
    return open.empty() ? 0 : open.back()->id;
  }

  uint32_t common_range(uint32_t one, uint32_t other) const {
    while (one != other) {
      // A parent has a lower id.
      uint32_t& inner = one > other ? one : other;
      const Range* range = find_by_id(record_.ranges, inner);
      inner = range != nullptr ? range->parent : 0;
    }
    return one;
  }

  // Null once there is no time for another.
  const Alignment* alignment_of(const Passes& passes) {
    std::pair<std::vector<AlignedLaunch>, std::vector<AlignedLaunch>> key;
    for (const ForwardLaunch& each : passes.forward) key.first.push_back(each.launch->aligned);
    for (const Launch* launch : passes.backward) key.second.push_back(launch->aligned);
    if (const auto known = alignments_.find(key); known != alignments_.end()) return &known->second;
    // Even a short one takes memory.
    const size_t cells = (key.first.size() + 256) * (key.second.size() + 256);
    if (cells > kMaxCells || cells_ + cells > kMaxCellsInAll) return nullptr;
    cells_ += cells;
    Alignment alignment = align_passes(key.first, key.second);
    return &alignments_.emplace(std::move(key), std::move(alignment)).first->second;
  }

  uint16_t common_modules(uint16_t one, uint16_t other) {
    const std::vector<std::string>& modules = facts_[one].modules;
    return static_cast<uint16_t>(std::ranges::mismatch(modules, facts_[other].modules).in1 -
                                 modules.begin());
  }

  // The most that `stack` shares with any stack of `launch`.
  uint16_t common_modules(uint16_t stack, const Launch* launch) {
    uint16_t most = 0;
    if (launch == nullptr) return most;
    for (const auto& [other, share] : launch->stacks)
      most = std::max(most, common_modules(stack, other));
    return most;
  }

  // Its own stack lacks the modules round the checkpoint. Those of the nearest forward stack that
  // runs through the same stand for them.
  BackwardCause cause_of_recomputed(uint16_t stack, const Launch* neighbour) {
    const std::vector<std::string>& own = facts_[stack].modules;
    BackwardCause cause{stack, static_cast<uint16_t>(own.size())};
    int nearest = -1;
    for (const auto& [modules, other] : forward_stacks_) {
      const auto found = std::ranges::find_end(modules, own);
      if (found.empty() || common_modules(other, neighbour) <= nearest) continue;
      nearest = common_modules(other, neighbour);
      cause = {other, static_cast<uint16_t>(found.end() - modules.begin())};
    }
    return cause;
  }

  // The modules of a launch between those of two forward launches, which may be one. Or else `one`
  // is recomputed, and `other` is its neighbour.
  const Causes& modules_between(const Launch* one, const Launch* other) {
    const auto [entry, is_new] = modules_.try_emplace({one, other});
    Causes& causes = entry->second;
    if (!is_new) return causes;
    if (one == nullptr) return causes = {{{}, 1}};
    for (const auto& [stack, share] : one->stacks) {
      const uint16_t modules = common_modules(stack, other);
      causes[one->is_recomputed ? cause_of_recomputed(stack, other)
             : modules > 0      ? BackwardCause{stack, modules}
                                : BackwardCause()] += share;
    }
    return causes;
  }

  uint32_t range_between(const Launch* one, const Launch* other, const Passes& passes) const {
    if (one == nullptr || other == nullptr) return passes.range;
    const uint32_t range = common_range(one->range, other->range);
    return common_range(range, passes.range) == passes.range ? range : passes.range;
  }

  void add_causes(const Passes& passes, const Alignment& alignment) {
    const bool has_forward_in_range =
        passes.range == 0 || std::ranges::any_of(passes.forward, [&](const ForwardLaunch& each) {
          return common_range(each.launch->range, passes.range) == passes.range;
        });
    const auto forward_of = [&](size_t at) {
      return at < alignment.size() && alignment[at] ? passes.forward[*alignment[at]].launch
                                                    : nullptr;
    };
    const Launch* before = nullptr;
    size_t next = 0;
    const Causes* causes = &modules_between(nullptr, nullptr);
    uint32_t range = passes.range;
    for (size_t at = 0; at < passes.backward.size(); ++at) {
      for (next = std::max(next, at); next < alignment.size() && !alignment[next];) ++next;
      if (next == at && forward_of(at) != nullptr) before = forward_of(at);
      const Launch& launch = *passes.backward[at];
      const Launch* after = forward_of(next);
      if (launch.is_recomputed) {
        causes = &modules_between(&launch, after != nullptr ? after : before);
        range = range_between(after, after, passes);
      } else if (!launch.facts->follows_node) {
        causes = &modules_between(before, after);
        range = range_between(before, after, passes);
      }
      Causes& own = causes_[launch.context];
      for (const auto& [cause, share] : *causes)
        own[{cause.stack, cause.modules, range, has_forward_in_range}] += share;
    }
  }

  void finish(Passes& passes) {
    if (passes.backward.empty()) return;
    keep_latest(passes);
    const Alignment* alignment = alignment_of(passes);
    // A pass that is not aligned says nothing, unless it is all that there is.
    if (alignment != nullptr || alignments_.empty())
      add_causes(passes, alignment != nullptr ? *alignment : Alignment());
    size_t used_from = alignment != nullptr ? passes.forward.size() : 0;
    for (size_t at = 0; alignment != nullptr && at < alignment->size(); ++at)
      used_from = std::min<size_t>(used_from, (*alignment)[at].value_or(UINT32_MAX));
    passes.forward.resize(used_from);
    for (ForwardLaunch& each : passes.forward) ++each.passes_waited;
    std::erase_if(passes.forward,
                  [](const ForwardLaunch& each) { return each.passes_waited > kMostPassesWaited; });
    passes.backward.clear();
  }

  const ProcessRecord& record_;
  const Trace& trace_;
  const StackSamples& samples_;
  std::map<uint16_t, StackFacts> facts_;
  std::map<LaunchContext, Launch> launches_;
  std::map<std::vector<std::string>, uint16_t> forward_stacks_;  // one for each path of modules
  std::map<std::pair<const Launch*, const Launch*>, Causes> modules_;
  std::map<uint32_t, Passes> by_device_;
  std::map<int32_t, std::vector<const HostCall*>> visits_;
  size_t next_call_ = 0;
  // Most steps repeat an earlier one.
  std::map<std::pair<std::vector<AlignedLaunch>, std::vector<AlignedLaunch>>, Alignment>
      alignments_;
  size_t cells_ = 0;
  BackwardCauses causes_;
};

}  // namespace

BackwardCauses find_backward_causes(const ProcessRecord& record, const Trace& trace,
                                    const StackSamples& samples) {
  return CauseFinder(record, trace, samples).find();
}

}  // namespace gtime
