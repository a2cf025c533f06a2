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
  bool follows_node = false;  // it adds up or stores the gradients of the node before it
};

std::map<uint16_t, StackFacts> facts_of_stacks(const ProcessRecord& record) {
  std::map<uint16_t, StackFacts> facts;
  std::map<std::string, AlignedLaunch::Kinds> kinds;
  for (const auto& [id, stack] : record.stacks) {
    const std::string node = autograd_node_of(record, id);
    StackFacts& own = facts[static_cast<uint16_t>(id)] = {
        .modules = modules_of(record, id),
        .is_backward = !node.empty(),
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
      if (context.is_of_autograd_thread || launch.facts->is_backward) {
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
  struct Launch {
    LaunchContext context;
    uint16_t stack = 0;
    const StackFacts* facts = nullptr;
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
    const uint16_t stack = most_common(samples_.stacks_of(context));
    const StackFacts& facts = facts_[stack];
    const LibraryCall* call = find_by_id(record_.library_calls, row.call);
    return entry->second = {context,
                            stack,
                            &facts,
                            row.range,
                            {facts.kinds, call != nullptr ? call->sizes.flops : 0}};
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

  // For a launch between those of two forward launches, which may be one.
  BackwardCause cause_between(const Launch* one, const Launch* other, const Passes& passes,
                              bool has_forward_in_range) const {
    BackwardCause cause{.range = passes.range, .is_range_of_forward = has_forward_in_range};
    if (one == nullptr || other == nullptr) return cause;
    const std::vector<std::string>& modules = one->facts->modules;
    cause.modules = static_cast<uint16_t>(
        std::ranges::mismatch(modules, other->facts->modules).in1 - modules.begin());
    if (cause.modules > 0) cause.stack = one->stack;
    const uint32_t range = common_range(one->range, other->range);
    if (common_range(range, passes.range) == passes.range) cause.range = range;
    return cause;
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
    BackwardCause cause = cause_between(nullptr, nullptr, passes, has_forward_in_range);
    for (size_t at = 0; at < passes.backward.size(); ++at) {
      for (next = std::max(next, at); next < alignment.size() && !alignment[next];) ++next;
      if (next == at && forward_of(at) != nullptr) before = forward_of(at);
      const Launch& launch = *passes.backward[at];
      if (!launch.facts->follows_node)
        cause = cause_between(before, forward_of(next), passes, has_forward_in_range);
      ++causes_[launch.context][cause];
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
