#include "diff/gate.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace gtime::diff {
namespace {

// Growth that only the sampling's confidence interval covers may pass, up to this share.
constexpr double kMaxUncertainGrowth = 0.25;

// Its time may have moved from or to a kernel of another name, as when two are fused.
bool is_rearranged(const Change& change) {
  return change.is_replacement() || change.before == nullptr || change.after == nullptr;
}

// Graphs and torch.compile's kernels are numbered in order, so a number can pass to other work. The
// name without it, or nothing for other kernels.
std::string_view family_of(const KernelTimes& kernel) {
  const std::string_view name = kernel.name;
  const bool is_numbered = kernel.kind == WorkKind::graph || name.starts_with("triton_");
  return is_numbered ? name.substr(0, name.find_last_not_of("0123456789") + 1) : "";
}

// The kernels whose names differ only in such a number.
struct Family {
  double change_ns = 0;
  bool has_other_numbers = false;      // one came, went or was replaced
  std::vector<const Change*> vacated;  // whose old work may now have another number
};

// Tells whether a kernel's growth is made up for by those that it may have taken work from.
class MovedWork {
 public:
  MovedWork(const Comparison& comparison, double limit) : limit_(limit) {
    for (const Change& change : comparison.kernels) {
      add_to_family(change);
      // One that only has another name gave no work away.
      if (!is_rearranged(change) || change.verdict == Verdict::noise) continue;
      rearranged_ns_ += change.change_ns;
      given_ns_ += std::max(0.0, -change.change_ns);
      noise_ns_ += change.noise_ns;
    }
  }

  bool explains(const Change& change) const {
    const double allowed_ns = std::max(limit_ * (change.old_ns() + given_ns_), noise_ns_);
    return (is_rearranged(change) && given_ns_ > 0 && rearranged_ns_ <= allowed_ns) ||
           may_be_renumbered(change);
  }

 private:
  void add_to_family(const Change& change) {
    Family& family = families_[family_of(change.latest())];
    family.change_ns += change.change_ns;
    if (is_rearranged(change)) family.has_other_numbers = true;
    if (change.before == nullptr) return;
    Family& earlier = families_[family_of(*change.before)];
    if (is_rearranged(change)) earlier.has_other_numbers = true;
    if (is_rearranged(change) || std::abs(change.change_ns) > limit_ * change.old_ns())
      earlier.vacated.push_back(&change);
  }

  bool may_be_renumbered(const Change& change) const {
    const std::string_view name = family_of(change.latest());
    const Family& family = families_.at(name);
    const double allowed_ns = limit_ * change.old_ns();
    if (name.empty() || family.change_ns > allowed_ns) return false;
    double vacated_ns = 0;
    for (const Change* other : family.vacated) {
      if (other == &change) continue;
      const double old_ns = other->old_ns();
      // Where both runs have the same numbers, they can only have been swapped.
      if (std::abs(change.new_ns() - old_ns) <= std::max(limit_ * old_ns, other->noise_ns))
        return true;
      vacated_ns += old_ns;
    }
    return family.has_other_numbers && change.change_ns <= vacated_ns + allowed_ns;
  }

  double limit_;
  // Of the kernels that came, went or were replaced: their change, the losses in it, and its noise.
  double rearranged_ns_ = 0;
  double given_ns_ = 0;
  double noise_ns_ = 0;
  std::map<std::string_view, Family> families_;
};

void weigh(GateResult& gate, const Change& change, bool is_moved) {
  if (change.verdict == Verdict::unknown) return gate.untimed.push_back(&change);
  const double allowed_ns = gate.limits.growth * change.old_ns();
  if (change.change_ns <= allowed_ns) return;
  const double beyond_readings_ns = change.change_ns - (change.noise_ns - change.sampling_ns);
  if (change.change_ns > change.noise_ns || change.counts_ns > allowed_ns) {
    (is_moved ? gate.moved : gate.failures).push_back(&change);
  } else if (!is_moved && beyond_readings_ns > kMaxUncertainGrowth * change.old_ns()) {
    gate.unsure.push_back(&change);
  } else {
    gate.within_noise.push_back(&change);
  }
}

void weigh_steps(GateResult& gate, const StepComparison& steps) {
  if (!steps.is_gated) return;
  if (steps.median.verdict != Verdict::unknown) weigh(gate, steps.median, false);
  // If the median fails, the mean would only say so again.
  if (gate.failures.empty()) weigh(gate, steps.mean, false);
}

void note_growth_outside_steps(GateResult& gate, const Comparison& comparison) {
  const double least_ns = gate.limits.min_share * comparison.after.all.total_ns.value_or(0);
  for (const Change& change : comparison.outside_steps) {
    if (change.new_ns() >= least_ns &&
        change.change_ns > std::max(change.noise_ns, gate.limits.growth * change.old_ns()))
      gate.outside_steps.push_back(&change);
  }
}

}  // namespace

GateResult judge(const Comparison& comparison, const Limits& limits) {
  GateResult gate{limits, GateResult::Outcome::refused};
  if (!comparison.obstacles.empty()) return gate;
  const auto is_large = [&](const Change& change) {
    return std::max(change.old_ns() / comparison.total.old_ns(),
                    change.new_ns() / comparison.total.new_ns()) >= limits.min_share;
  };
  if (comparison.steps) weigh_steps(gate, *comparison.steps);
  note_growth_outside_steps(gate, comparison);
  weigh(gate, comparison.total, false);
  if (comparison.replays && is_large(*comparison.replays)) weigh(gate, *comparison.replays, false);
  const MovedWork moved_work(comparison, limits.growth);
  for (const Change& change : comparison.kernels) {
    if (is_large(change)) weigh(gate, change, moved_work.explains(change));
  }
  // A graph that has become quicker may get no sample any more, and is then judged as a whole.
  const auto is_in_quicker_graph = [&](const Change* change) {
    return comparison.replays && comparison.replays->verdict == Verdict::shrank &&
           change->after->in_graph > change->before->in_graph;
  };
  const bool is_in_doubt =
      !gate.unsure.empty() || (comparison.is_per_step() && comparison.steps->is_scale_in_doubt);
  if (!gate.failures.empty()) {
    gate.outcome = GateResult::Outcome::failed;
  } else if (!is_in_doubt && std::ranges::all_of(gate.untimed, is_in_quicker_graph)) {
    gate.outcome = GateResult::Outcome::passed;
  }
  return gate;
}

}  // namespace gtime::diff
