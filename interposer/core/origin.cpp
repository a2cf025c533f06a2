#include "core/origin.hpp"

#include "core/manners.hpp"
#include "core/session.hpp"
#include "core/window.hpp"

namespace gtime {
namespace {

// A thread with ever new labels starts afresh here.
constexpr size_t kMaxPlaces = 4096;

static_assert(2 * RangeTree::Limits().ranges <= Origin::kIdMask);
static_assert(StackBook::kMaxStacks <= Origin::kIdMask);

}  // namespace

OriginFinder::OriginFinder(Session& session) : session_(session) {
  if (session.settings.stacks) stacks_.emplace(session.stacks);
}

[[gnu::noinline]] Origin OriginFinder::find() noexcept {
  // After a fork, the parent's session may have been left with its locks held.
  if (&session_ != Session::current() || session_.phase() == Session::Phase::off) return {};
  const Unobtrusive unobtrusive;
  const uint64_t changes = ContextChanges::now();
  if (Window::is_paused()) {
    valid_at_ = changes;
    return origin_ = {.left_out = Origin::kPaused};
  }
  const Window::State window = Window::now(session_.settings, session_.run_started_unix_ns);
  origin_ = {.left_out = window.is_open ? Origin::kOutsideRange : Origin::kOutsideWindow};
  try {
    const RangeTree::Place place = window.is_open ? current_range() : RangeTree::Place();
    if (window.is_open && place.is_selected) {
      origin_ = {.range = place.range & Origin::kIdMask,
                 .stack = current_stack() & Origin::kIdMask};
    }
  } catch (const std::exception& error) {
    session_.give_up(error.what());
  }
  const bool has_stack = stacks_ && !origin_.exclusion();
  valid_at_ = has_stack || window.may_change_with_time ? kNever : changes;
  return origin_;
}

uint32_t OriginFinder::current_stack() {
  if (!stacks_) return 0;
  const uint64_t unloads = library_unloads_;
  if (std::exchange(seen_unloads_, unloads) != unloads) stacks_->forget();
  return stacks_->identify();
}

RangeTree::Place OriginFinder::current_range() {
  RangeTree::Place place = session_.ranges.root();
  if (session_.settings.no_ranges) return place;
  size_t depth = 0;
  for (const OpenRange* range : ranges_.open()) {
    if (depth < path_.size() && path_[depth].serial != range->serial) path_.resize(depth);
    if (depth == path_.size()) {
      path_.push_back({range->serial, enter(place, *range)});
      visits_.count(depth);
    }
    place = path_[depth++].place;
  }
  return place;
}

RangeTree::Place OriginFinder::enter(RangeTree::Place parent, const OpenRange& range) {
  const std::string label = without_operator_ids(range.text);
  key_.assign(reinterpret_cast<const char*>(&parent.range), sizeof parent.range);
  key_.append(parent.is_selected ? "+" : "-").append(range.domain).append(1, '\0').append(label);
  if (const auto known = places_.find(key_); known != places_.end()) return known->second;
  if (places_.size() >= kMaxPlaces) places_.clear();
  return places_[key_] =
             session_.ranges.enter(parent, range.domain, label, session_.catalog.is_crowded());
}

}  // namespace gtime
