// The findings in which the host keeps the GPU waiting.

#include <algorithm>

#include "analysis/findings/site_weights.hpp"

namespace gtime {
namespace {

using Blocking = StepTotals::Blocking;

bool allocates(const Blocking& call) { return is_allocation(call.kind); }
bool copies_pageable(const Blocking& call) { return call.is_large_pageable_copy; }
bool only_waits(const Blocking& call) { return call.only_waits(); }

class HostRules {
 public:
  HostRules(std::vector<Finding>& findings, const FindingInput& input)
      : findings_(findings), input_(input), usual_(input.steps.usual), slow_(input.steps.slow) {
    // Timing slows the launching, and that is not the program's doing.
    const double slowed_ns = usual_.latency_ns();
    programs_share_ = slowed_ns > 0 ? std::max(0.0, 1 - input.steps.own_cost_ns / slowed_ns) : 1;
    launching_ns_ = programs_share_ * usual_.idle_between_launches_ns;
  }

  void find_idle() {
    SiteWeights loading(input_);
    SiteWeights others(input_);
    for (const StepTotals* totals : {&usual_, &slow_}) {
      for (const auto& [pause, ns] : totals->idle_in_pauses_ns) {
        if (loads_data(pause)) {
          loading.add_stack(pause.stack, ns, pause.ended_by);
        } else if (totals == &usual_ || is_in_every_step(pause)) {
          others.add_stack(pause.stack, ns, pause.ended_by);
        }
      }
    }
    if (input_.matters(loading.total())) add_idle(loading.heaviest(), loading.total(), true);
    while (input_.matters(others.total()) && take_idle_line(others)) {
    }
  }

  void find_host_wait() {
    // So many are a loop, whose remedy ends the launches between them too.
    constexpr double kWaitsOfLoop = 16;
    constexpr double kShortestRoundTripNs = 5'000;
    constexpr double kFewestWithoutSteps = 20;
    const BlockingTime all = sum_of(usual_, only_waits);
    const auto calls = static_cast<double>(all.calls);
    if (!input_.steps.repeats && calls < kFewestWithoutSteps) return;
    const bool is_loop = calls >= kWaitsOfLoop * static_cast<double>(usual_.steps);
    // A framework may make two calls for one wait: the copy, and the stream's.
    const auto copies =
        static_cast<double>(sum_of(usual_, [](const Blocking& call) {
                              return only_waits(call) && call.kind == CallKind::blocking_copy;
                            }).calls);
    const double waits = std::max(copies, calls - copies);
    const double round_trips_ns = all.idle_ns + usual_.readbacks.ns;
    const double unclaimed_ns = launching_ns_;
    const double after_ns = claim_launching(all, is_loop ? programs_share_ * all.between_ns : 0);
    // Where the launching is too slow anyway, a wait or two are not the thing to change.
    if (!is_loop && input_.matters(launching_ns_) && launching_ns_ > after_ns / 2) {
      launching_ns_ = unclaimed_ns;
      return;
    }
    // Where timing takes most of a round trip, its estimate can leave less than any really takes.
    const double at_stake_ns =
        std::max(std::min(kShortestRoundTripNs * waits, round_trips_ns + all.idle_after_ns),
                 programs_share_ * round_trips_ns + after_ns);
    if (!input_.matters(at_stake_ns)) return;
    add(HostWait{waits, 2 * usual_.readbacks.launches >= waits}, at_stake_ns,
        heaviest_of(only_waits).site);
  }

  void find_allocation() {
    const BlockingTime all = sum_of(usual_, allocates);
    const auto frees = [](const Blocking& call) {
      return call.kind == CallKind::free || call.kind == CallKind::free_pinned;
    };
    // Memory that is never freed is a cache that grows.
    const uint64_t freed = sum_of(usual_, frees).calls;
    if (freed < (input_.steps.repeats ? usual_.steps / 2 : 10)) return;
    const double at_stake_ns =
        all.idle_ns + claim_launching(all, 0) + sum_of(slow_, allocates).idle_ns;
    if (!input_.matters(at_stake_ns)) return;
    allocates_in_every_step_ = true;
    // A framework allocates again only because a line of the user's has made it free.
    SiteWeights::Heaviest found = heaviest_of(frees);
    const bool is_free = found.site.language == CallSite::Language::python;
    if (!is_free)
      found = heaviest_of([&](const Blocking& call) { return allocates(call) && !frees(call); });
    const auto is_pinned = [](const Blocking& call) {
      return call.kind == CallKind::allocate_pinned || call.kind == CallKind::free_pinned;
    };
    add(Allocation{static_cast<double>(all.calls),
                   2 * sum_of(usual_, is_pinned).idle_ns > all.idle_ns, is_free},
        at_stake_ns, found.site);
  }

  void find_pageable_copies() {
    constexpr double kPinnedGbPerS = 25;
    PageableCopies found;
    SiteWeights sites(input_);
    double to_host_ns = 0;
    double all_copies_ns = 0;
    for (const auto& [id, time] : usual_.rows) {
      const Kernel* copy = input_.kernel_of(id);
      if (copy == nullptr || !is_transfer(copy->kind)) continue;
      all_copies_ns += time.ns;
      const Row& row = input_.record.rows.at(id);
      if (!is_large_pageable_copy(row, *copy)) continue;
      // A report's filter may have taken the bytes out of the totals.
      const RowTotals* totals = find_by_id(input_.record.totals, id);
      found.bytes +=
          time.launches *
          (totals != nullptr && totals->bytes > 0 && totals->launches > totals->untimed.filtered()
               ? static_cast<double>(totals->bytes) /
                     static_cast<double>(totals->launches - totals->untimed.filtered())
               : static_cast<double>(TransferShape(row.shape).min_bytes));
      to_host_ns += copy->destination == "pageable" ? time.ns : 0;
      sites.add_row(id, time.ns);
    }
    if (sites.total() == 0) return;
    const BlockingTime calls = sum_of(usual_, copies_pageable);
    const double exposed_ns =
        sites.total() * std::min(1.0, input_.steps.split->copies_ns / all_copies_ns);
    const double ns = exposed_ns + calls.idle_ns + claim_launching(calls, 0);
    found.gb_per_s = found.bytes / (sites.total() + calls.idle_ns);
    found.is_to_host = 2 * to_host_ns > sites.total();
    // A pinned copy takes time too, though another stream can hide it.
    const double at_stake_ns = ns - std::min(ns / 2, found.bytes / kPinnedGbPerS);
    if (input_.matters(at_stake_ns)) add(found, at_stake_ns, sites.heaviest().site);
  }

  // After the rules that claim a part of the launching.
  void find_host_bound() {
    constexpr uint64_t kMinLaunches = 100;
    if (usual_.launches < kMinLaunches || !input_.matters(launching_ns_)) return;
    SiteWeights sites(input_);
    double graphs = 0;
    double ns = 0;
    for (const auto& [id, time] : usual_.rows) {
      const Kernel* kernel = input_.kernel_of(id);
      if (kernel == nullptr || input_.record.rows.at(id).graph != 0) continue;
      sites.add_row(id, time.launches);
      graphs += kernel->kind == WorkKind::graph ? time.launches : 0;
      ns += time.ns;
    }
    const SiteWeights::Heaviest found = sites.heaviest();
    const auto launches = static_cast<double>(usual_.launches);
    const bool site_waits = sum_of(usual_, only_waits).calls > 2 * usual_.steps &&
                            heaviest_of(only_waits).site == found.site;
    add(HostBound{launches, ns / launches, found.weight / launches, 4 * graphs > launches,
                  site_waits},
        launching_ns_, found.site);
  }

  void find_slow_steps() {
    if (slow_.steps == 0 || usual_.steps == 0) return;
    const double scale = static_cast<double>(slow_.steps) / static_cast<double>(usual_.steps);
    // Where streams overlap, one step can end late and the next at once, with no time lost.
    double at_stake_ns =
        std::min(slow_.ns - scale * usual_.ns,
                 input_.steps.total_ns() - static_cast<double>(input_.steps.median_ns) *
                                               static_cast<double>(input_.steps.steps.size()));
    // What the slow steps have beyond the others, by cause.
    SiteWeights pauses(input_);
    SiteWeights waits(input_);
    SiteWeights allocations(input_);
    SiteWeights kernels(input_);
    const auto usual_of = [](const auto& times, const auto& key) {
      const auto found = times.find(key);
      return found != times.end() ? found->second
                                  : typename std::decay_t<decltype(times)>::mapped_type();
    };
    for (const auto& [pause, ns] : slow_.idle_in_pauses_ns) {
      const double excess_ns = ns - scale * usual_of(usual_.idle_in_pauses_ns, pause);
      is_in_every_step(pause) ? void(at_stake_ns -= std::max(0.0, excess_ns))
                              : pauses.add_stack(pause.stack, excess_ns, pause.ended_by);
    }
    for (const auto& [call, time] : slow_.blocking) {
      const double excess_ns = idle_of(time) - scale * idle_of(usual_of(usual_.blocking, call));
      if (allocates(call) && allocates_in_every_step_) {
        at_stake_ns -= excess_ns;
      } else {
        (allocates(call) ? allocations : waits).add_stack(call.stack, excess_ns);
      }
    }
    for (const auto& [id, time] : slow_.rows) {
      const Kernel* kernel = input_.kernel_of(id);
      if (kernel == nullptr || input_.record.rows.at(id).graph != 0) continue;
      (is_transfer(kernel->kind) ? waits : kernels)
          .add_row(id, time.ns - scale * usual_of(usual_.rows, id).ns);
    }
    if (!input_.matters(at_stake_ns)) return;
    using Cause = SlowSteps::Cause;
    const auto [sites, cause] =
        std::ranges::max({std::pair(&pauses, Cause::host),
                          {&waits, Cause::waits},
                          {&allocations, Cause::allocation},
                          {&kernels, Cause::kernels}},
                         {}, [](const auto& each) { return each.first->total(); });
    if (cause == Cause::kernels && slow_steps_have_larger_batches(scale, at_stake_ns)) return;
    const bool is_known = 4 * sites->total() >= at_stake_ns;
    const SiteWeights::Heaviest found = is_known ? sites->heaviest() : SiteWeights::Heaviest();
    add(SlowSteps{slow_.steps, slow_.ns / static_cast<double>(slow_.steps),
                  static_cast<double>(input_.steps.median_ns), is_known ? cause : Cause::unknown},
        at_stake_ns, found.site, found.caller);
  }

 private:
  // False if there is no further line to name.
  bool take_idle_line(SiteWeights& pauses) {
    // Time that is spread over a function's lines goes to the line that calls it.
    constexpr size_t kFarthestCaller = 4;
    for (size_t outwards = 0; outwards <= kFarthestCaller; ++outwards) {
      const SiteWeights::Heaviest found = pauses.heaviest(outwards);
      if (!input_.matters(found.with_neighbours) ||
          (found.caller != CallSite() && outwards < kFarthestCaller &&
           4 * found.with_neighbours < pauses.total()))
        continue;
      // What is left after a line may only be the rest of its function.
      if (has_idle_line_ && (outwards > 0 || found.site.language != CallSite::Language::python))
        return false;
      has_idle_line_ = true;
      add_idle(found, found.with_neighbours, false);
      pauses.remove(found.site, outwards);
      return found.site.line != 0;
    }
    return false;
  }

  // Then they launch what the others do, and no kernel of their own has half of the excess.
  bool slow_steps_have_larger_batches(double scale, double excess_ns) const {
    constexpr double kAboutAsMany = 1.2;
    if (static_cast<double>(slow_.launches) >
        kAboutAsMany * scale * static_cast<double>(usual_.launches))
      return false;
    std::map<const Kernel*, double> own_ns;
    for (const auto& [id, time] : slow_.rows) own_ns[input_.kernel_of(id)] += time.ns;
    for (const auto& [id, time] : usual_.rows) own_ns.erase(input_.kernel_of(id));
    return std::ranges::none_of(own_ns,
                                [&](const auto& each) { return 2 * each.second > excess_ns; });
  }

  static double idle_of(const BlockingTime& time) { return time.idle_ns + time.idle_after_ns; }

  template <class Selects>
  static BlockingTime sum_of(const StepTotals& totals, const Selects& selects) {
    BlockingTime sum;
    for (const auto& [call, time] : totals.blocking) {
      if (!selects(call)) continue;
      sum = {sum.calls + time.calls, sum.ns + time.ns, sum.idle_ns + time.idle_ns,
             sum.idle_after_ns + time.idle_after_ns, sum.between_ns + time.between_ns};
    }
    return sum;
  }

  template <class Selects>
  SiteWeights::Heaviest heaviest_of(const Selects& selects) const {
    SiteWeights sites(input_);
    // A wait is to blame for no more idle time than it kept the host from launching.
    for (const auto& [call, time] : usual_.blocking) {
      if (selects(call))
        sites.add_stack(call.stack, 1 + std::min(idle_of(time), time.ns + time.between_ns));
    }
    return sites.heaviest();
  }

  // The idle time after those calls that they cause. Had the host not been blocked while the GPU
  // worked, it would have made so much of the launches that follow.
  double claim_launching(const BlockingTime& time, double also_saved_ns) {
    const double after_ns = std::min({programs_share_ * time.idle_after_ns,
                                      time.ns - time.idle_ns + also_saved_ns, launching_ns_});
    launching_ns_ -= after_ns;
    return after_ns;
  }

  // A slow step may only have more of what all have. With several workers, a slow loader holds up
  // only every so many steps.
  bool is_in_every_step(const StepTotals::Pause& pause) const {
    const auto found = usual_.idle_in_pauses_ns.find(pause);
    return loads_data(pause) || (found != usual_.idle_in_pauses_ns.end() &&
                                 found->second > kMinShareAtStake / 2 * usual_.ns);
  }

  bool loads_data(const StepTotals::Pause& pause) const {
    return activity_of(input_.record, pause.stack) == PythonActivity::loading_data;
  }

  void add_idle(const SiteWeights::Heaviest& found, double ns, bool is_loading) {
    const auto is_launch_stack = [&](const auto& each) {
      return each.first.stack == found.stack && each.first.ended_by != 0;
    };
    add(Idle{is_loading, std::ranges::any_of(usual_.idle_in_pauses_ns, is_launch_stack)}, ns,
        found.site, found.caller);
  }

  void add(const decltype(Finding::evidence)& evidence, double at_stake_ns, const CallSite& site,
           const CallSite& caller = {}) {
    findings_.push_back({evidence, at_stake_ns, site, caller});
  }

  std::vector<Finding>& findings_;
  const FindingInput& input_;
  const StepTotals& usual_;
  const StepTotals& slow_;
  double launching_ns_ = 0;  // idle between launches, as far as no rule has claimed it
  double programs_share_ = 1;
  bool allocates_in_every_step_ = false;
  bool has_idle_line_ = false;
};

}  // namespace

void add_host_findings(std::vector<Finding>& findings, const FindingInput& input) {
  if (!input.steps.split) return;
  HostRules rules(findings, input);
  rules.find_idle();
  rules.find_allocation();
  rules.find_pageable_copies();
  rules.find_host_wait();
  rules.find_host_bound();
  rules.find_slow_steps();
}

}  // namespace gtime
