#include "lookup/origin.hpp"

#include "results/row_tag.hpp"

namespace gtime {
namespace {

// A thread with ever new labels or sizes starts afresh here.
constexpr size_t kMaxCachedNodes = 4096;

static_assert(2 * RangeTree::Limits().ranges <= Origin::kRangeMask);
static_assert(StackTable::kMaxStacks <= Origin::kStackMask);
static_assert(2 * IdRegistry::Limits().library_calls + 1024 <= CallMark::kMaxId);

}  // namespace

OriginFinder::OriginFinder(const Startup& startup, RangeTree& tree, StackTable& stacks,
                           IdRegistry& ids)
    : startup_(startup), tree_(tree), ids_(ids), stacks_(stacks) {}

Window::State OriginFinder::find_window() {
  const uint32_t changes = Attachment::changes;
  if (changes != recording_.changes) {
    // --range may select others.
    nodes_.clear();
    path_.clear();
  }
  recording_ = {changes};
  const Window::State own =
      Window::now(startup_.settings, startup_.run_started_unix_ns, Window::is_paused());
  const Settings* asked = Attachment::asked;
  if (asked == nullptr) return own;
  const Window::State attached =
      Window::now(*asked, Attachment::started_unix_ns, Attachment::is_paused);
  const bool is_only_own = attached.has_ended || (own.is_open && !attached.is_open);
  const uint32_t own_bit = own.is_open ? 0 : own.is_paused ? kOwnRunIsPaused : kOwnWindowIsClosed;
  if (!is_only_own) recording_.row_tag = Attachment::number | own_bit;
  Window::State window = is_only_own ? own : attached;
  window.may_change_with_time = own.may_change_with_time || attached.may_change_with_time;
  return window;
}

void OriginFinder::update() {
  const uint64_t changes = OriginChanges::now();
  const Window::State window = find_window();
  origin_ = {.excluded = window.is_open     ? Origin::kOutsideRange
                         : window.is_paused ? Origin::kPaused
                                            : Origin::kOutsideWindow};
  const RangeTree::Node node = window.is_open ? current_range() : RangeTree::Node();
  if (node.is_selected) {
    origin_ = {.range = node.range & Origin::kRangeMask,
               .stack = current_stack() & Origin::kStackMask};
  }
  const bool has_stack = current_settings().stacks && !origin_.exclusion();
  valid_at_ = has_stack || window.may_change_with_time ? kNever : changes;
}

CallMark OriginFinder::mark_of(OpenCall& call) {
  if (call.id == 0) {
    auto known = calls_.find(call.hash);
    if (known == calls_.end()) {
      if (calls_.size() >= kMaxCachedNodes) calls_.clear();
      known = calls_.emplace(call.hash, ids_.library_call(call.key)).first;
    }
    call.id = known->second;
    recent_call(call) = {call.hash, call.id};
  }
  return CallMark::of(call.id, !call.has_kernel);
}

ThreadStacks& OriginFinder::fresh_stacks() {
  const uint64_t unloads = library_unloads_;
  if (std::exchange(seen_unloads_, unloads) != unloads) stacks_.forget();
  return stacks_;
}

uint32_t OriginFinder::current_stack() {
  return current_settings().stacks ? fresh_stacks().identify() : 0;
}

RangeTree::Node OriginFinder::current_range() {
  if (current_settings().no_ranges) return tree_.root();
  size_t depth = 0;
  for (const OpenRange* range : ranges_.open()) {
    follow(depth, *range, true);
    if (!std::exchange(path_[depth].has_launch, true)) visits_.count(depth);
    ++depth;
  }
  return depth > 0 ? path_[depth - 1].node : tree_.root();
}

uint32_t OriginFinder::id_of(const OpenRange& ending) {
  const std::vector<const OpenRange*>& open = ranges_.open();
  const auto found = std::ranges::find(open, ending.serial, &OpenRange::serial);
  // One that does not label this thread's launches is within none of its ranges.
  const auto depth = static_cast<size_t>(found != open.end() ? found - open.begin() : 0);
  for (size_t at = 0; at <= depth; ++at) {
    if (!follow(at, at < depth ? *open[at] : ending, false)) return 0;
  }
  return path_[depth].node.is_selected ? path_[depth].node.range : 0;
}

bool OriginFinder::follow(size_t depth, const OpenRange& range, bool has_launch) {
  if (depth < path_.size() && path_[depth].serial == range.serial) return true;
  path_.resize(depth);
  const RangeTree::Node parent = depth > 0 ? path_.back().node : tree_.root();
  const std::string label = without_operator_ids(range.text);
  key_.assign(reinterpret_cast<const char*>(&parent.range), sizeof parent.range);
  key_.append(parent.is_selected ? "+" : "-").append(range.domain).append(1, '\0').append(label);
  auto known = nodes_.find(key_);
  if (known == nodes_.end()) {
    if (!has_launch && !tree_.has_room()) return false;
    if (nodes_.size() >= kMaxCachedNodes) nodes_.clear();
    known = nodes_.emplace(key_, tree_.enter(parent, range.domain, label, ids_.rows_are_scarce()))
                .first;
  }
  path_.push_back({range.serial, known->second});
  return true;
}

}  // namespace gtime
