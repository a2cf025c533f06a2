#include "graph/replay_sampler.hpp"

#include <cmath>
#include <utility>

namespace gtime {
namespace {

// Of a graph's own time. Under a budget, that part of the budget.
constexpr double kSampleShare = 0.0015;
constexpr double kSampleShareOfBudget = 0.25;
// Of the wall time, likewise.
constexpr double kEarlyShare = 0.02;
constexpr double kEarlyShareOfBudget = 0.1;
// The early budget starts with what this much time earns, and never holds more than the second.
constexpr int64_t kHeadStartNs = 5'000'000'000;
constexpr int64_t kLongestSavingNs = 50'000'000'000;
constexpr int64_t kReservedSavingNs = kHeadStartNs / 2;
constexpr uint32_t kEarlyGapGrowth = 4;
constexpr uint32_t kLongestGap = 1U << 28;

}  // namespace

EarlySampleBudget::EarlySampleBudget(const Settings& settings, int64_t started_ns)
    : rate_(settings.max_overhead ? *settings.max_overhead * kEarlyShareOfBudget : kEarlyShare),
      empty_at_ns_(started_ns - kHeadStartNs) {}

int64_t EarlySampleBudget::earning_ns(int64_t ns) const {
  return std::llround(static_cast<double>(ns) / rate_);
}

int64_t EarlySampleBudget::available_ns(bool for_first_sample, int64_t now_ns) const {
  const int64_t saving_ns = std::min(now_ns - empty_at_ns_, kLongestSavingNs);
  return std::llround(rate_ *
                      static_cast<double>(saving_ns - (for_first_sample ? 0 : kReservedSavingNs)));
}

void EarlySampleBudget::spend(int64_t ns, int64_t now_ns) {
  int64_t before_ns = empty_at_ns_;
  while (!empty_at_ns_.compare_exchange_weak(
      before_ns, std::max(before_ns, now_ns - kLongestSavingNs) + earning_ns(ns))) {
  }
}

ReplaySampler::ReplaySampler(const Settings& settings, int64_t guessed_cost_ns, uint64_t seed)
    : share_(settings.max_overhead ? *settings.max_overhead * kSampleShareOfBudget : kSampleShare),
      min_gap_(settings.sample_one_in),
      guessed_cost_ns_(guessed_cost_ns),
      random_(seed) {}

int64_t ReplaySampler::earned_ns() const {
  return std::llround(since_attempt_ * share_ * static_cast<double>(times->original_ns));
}

bool ReplaySampler::has_earned_sample() const {
  const int64_t instrumented_ns = times->instrumented_ns;
  // A graph whose time varies can make its instrumentation look free.
  const int64_t device_ns =
      instrumented_ns > 0 ? std::max(instrumented_ns - times->original_ns, guessed_cost_ns_ / 8)
                          : guessed_cost_ns_;
  const auto cost_ns = static_cast<double>(std::max(device_ns, next_host_ns_));
  return since_attempt_ >= jitter_ * min_gap_ &&
         static_cast<double>(earned_ns()) >= jitter_ * cost_ns;
}

void ReplaySampler::note_original() {
  since_attempt_ = std::min(since_attempt_ + 1, kLongestGap - 1);
  since_sample_ = std::min(since_sample_ + 1, kLongestGap);
  ++times->replays;
}

uint32_t ReplaySampler::note_instrumented(int64_t next_host_ns) {
  // The replays before a change are not like this one.
  if (times->has_changed) since_sample_ = 0;
  note_failed_sample(next_host_ns);
  has_had_sample_ = true;
  ++times->unread_instrumented;
  ++times->replays;
  return std::exchange(since_sample_, 0) + 1;
}

void ReplaySampler::note_failed_sample(int64_t next_host_ns) {
  constexpr uint32_t kSteps = 1024;
  jitter_ = 0.5 + static_cast<double>(random_.below(kSteps)) / kSteps;
  next_host_ns_ = next_host_ns;
  early_gap_ = std::min(early_gap_ == 0 ? 1 : early_gap_ * kEarlyGapGrowth, kLongestGap);
  since_attempt_ = 0;
  times->has_changed = false;
}

}  // namespace gtime
