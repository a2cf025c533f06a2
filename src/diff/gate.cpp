#include "diff/gate.hpp"

#include <algorithm>
#include <map>

namespace gtime::diff {
namespace {

// Growth that only the doubt of sampling covers is let pass up to this share.
constexpr double kMaxDoubtedGrowth = 0.25;

double ns_of(const Figures* figures) {
  return figures != nullptr ? figures->total_ns.value_or(0) : 0;
}

// Its time may have moved from or to a kernel of another name, as when two are fused.
bool is_rearranged(const Change& change) {
  return change.is_replacement() || change.before == nullptr || change.after == nullptr ||
         change.verdict == Verdict::unknown;
}

// Graphs and torch.compile's kernels are numbered in order, so a number can pass to other work. The
// name without it, or nothing for other kernels.
std::string_view family_of(const Change& change) {
  const std::string_view name = change.latest().name;
  const bool is_numbered = change.latest().kind == WorkKind::graph || name.starts_with("triton_");
  return is_numbered ? name.substr(0, name.find_last_not_of("0123456789") + 1) : "";
}

// Tells whether a kernel's growth is made up for by those that it may have taken work from.
class Offsets {
 public:
  Offsets(const Comparison& comparison, double limit) : limit_(limit) {
    double before_ns = 0;
    double after_ns = 0;
    double noise_ns = 0;
    for (const Change& change : comparison.kernels) {
      families_ns_[family_of(change)] += change.change_ns;
      if (!is_rearranged(change)) continue;
      before_ns += ns_of(change.before);
      after_ns += ns_of(change.after);
      noise_ns += change.noise_ns;
    }
    rearranged_grew_ = after_ns - before_ns > std::max(limit * before_ns, noise_ns);
  }

  bool cover(const Change& change) const {
    const std::string_view family = family_of(change);
    return (is_rearranged(change) && !rearranged_grew_) ||
           (!family.empty() && families_ns_.at(family) <= limit_ * ns_of(change.before));
  }

 private:
  double limit_;
  bool rearranged_grew_ = false;
  std::map<std::string_view, double> families_ns_;
};

void weigh(Judgement& judgement, const Change& change, bool is_offset) {
  const double allowed_ns = judgement.limits.growth * ns_of(change.before);
  if (change.change_ns <= allowed_ns) return;
  const double beyond_readings_ns = change.change_ns - (change.noise_ns - change.sampling_ns);
  if (change.change_ns > change.noise_ns || change.counts_ns > allowed_ns) {
    (is_offset ? judgement.offset : judgement.failures).push_back(&change);
  } else if (!is_offset && beyond_readings_ns > kMaxDoubtedGrowth * ns_of(change.before)) {
    judgement.unsure.push_back(&change);
  } else {
    judgement.excused.push_back(&change);
  }
}

}  // namespace

Judgement judge(const Comparison& comparison, const Limits& limits) {
  Judgement judgement{limits, Judgement::Outcome::refused};
  if (!comparison.obstacles.empty()) return judgement;
  const auto is_large = [&](const Change& change) {
    return std::max(ns_of(change.before) / ns_of(comparison.total.before),
                    ns_of(change.after) / ns_of(comparison.total.after)) >= limits.min_share;
  };
  weigh(judgement, comparison.total, false);
  if (comparison.replays && is_large(*comparison.replays))
    weigh(judgement, *comparison.replays, false);
  const Offsets offsets(comparison, limits.growth);
  for (const Change& change : comparison.kernels) {
    if (is_large(change)) weigh(judgement, change, offsets.cover(change));
  }
  if (!judgement.failures.empty()) {
    judgement.outcome = Judgement::Outcome::failed;
  } else if (judgement.unsure.empty()) {
    judgement.outcome = Judgement::Outcome::passed;
  }
  return judgement;
}

}  // namespace gtime::diff
