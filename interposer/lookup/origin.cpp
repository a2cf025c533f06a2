#include "lookup/origin.hpp"

#include "ranges/window.hpp"

namespace gtime {
namespace {

// A thread with ever new labels starts afresh here.
constexpr size_t kMaxCachedNodes = 4096;

static_assert(2 * RangeTree::Limits().ranges <= Origin::kIdMask);
static_assert(StackTable::kMaxStacks <= Origin::kIdMask);

}  // namespace

OriginFinder::OriginFinder(const Startup& startup, RangeTree& tree, StackTable& stacks,
                           const IdRegistry& ids)
    : startup_(startup), tree_(tree), ids_(ids) {
  if (startup.settings.stacks) stacks_.emplace(stacks);
}

void OriginFinder::update() {
  const uint64_t changes = OriginChanges::now();
  if (Window::is_paused()) {
    valid_at_ = changes;
    origin_ = {.excluded = Origin::kPaused};
    return;
  }
  const Window::State window = Window::now(startup_.settings, startup_.run_started_unix_ns);
  origin_ = {.excluded = window.is_open ? Origin::kOutsideRange : Origin::kOutsideWindow};
  const RangeTree::Node node = window.is_open ? current_range() : RangeTree::Node();
  if (node.is_selected) {
    origin_ = {.range = node.range & Origin::kIdMask, .stack = current_stack() & Origin::kIdMask};
  }
  const bool has_stack = stacks_ && !origin_.exclusion();
  valid_at_ = has_stack || window.may_change_with_time ? kNever : changes;
}

uint32_t OriginFinder::current_stack() {
  if (!stacks_) return 0;
  const uint64_t unloads = library_unloads_;
  if (std::exchange(seen_unloads_, unloads) != unloads) stacks_->forget();
  return stacks_->identify();
}

RangeTree::Node OriginFinder::current_range() {
  RangeTree::Node node = tree_.root();
  if (startup_.settings.no_ranges) return node;
  size_t depth = 0;
  for (const OpenRange* range : ranges_.open()) {
    if (depth < path_.size() && path_[depth].serial != range->serial) path_.resize(depth);
    if (depth == path_.size()) {
      path_.push_back({range->serial, enter(node, *range)});
      visits_.count(depth);
    }
    node = path_[depth++].node;
  }
  return node;
}

RangeTree::Node OriginFinder::enter(RangeTree::Node parent, const OpenRange& range) {
  const std::string label = without_operator_ids(range.text);
  key_.assign(reinterpret_cast<const char*>(&parent.range), sizeof parent.range);
  key_.append(parent.is_selected ? "+" : "-").append(range.domain).append(1, '\0').append(label);
  if (const auto known = nodes_.find(key_); known != nodes_.end()) return known->second;
  if (nodes_.size() >= kMaxCachedNodes) nodes_.clear();
  return nodes_[key_] = tree_.enter(parent, range.domain, label, ids_.rows_are_scarce());
}

}  // namespace gtime
