#include "analysis/attribution/alignment.hpp"

#include <algorithm>

namespace gtime {
namespace {

// Without the gain for a new forward launch, a run of like layers could all go to one of them. The
// loss for one that is passed over keeps a pass from straying into earlier work.
constexpr int64_t kPairGain = 2'000;
constexpr int64_t kSameFlopsGain = 2'000;
constexpr int64_t kNewLaunchGain = 1'000;
constexpr int64_t kPassedLoss = 1;
constexpr int64_t kImpossible = INT64_MIN / 2;

}  // namespace

// A place counts the forward launches from the last, from 1; place 0 is before any pair.
Alignment align_passes(std::span<const AlignedLaunch> forward,
                       std::span<const AlignedLaunch> backward) {
  constexpr uint16_t kUnpaired = UINT16_MAX;
  const size_t places = forward.size() + 1;
  std::vector<int64_t> scores(places, kImpossible);  // by the place of the latest pair
  scores[0] = 0;
  std::vector<uint16_t> came_from(backward.size() * places, kUnpaired);
  for (size_t at = 0; at < backward.size(); ++at) {
    const AlignedLaunch& launch = backward[at];
    int64_t best_before = scores[0];
    size_t best_place = 0;
    for (size_t place = 1; place < places; ++place) {
      const AlignedLaunch& other = forward[forward.size() - place];
      const int64_t stayed = scores[place];
      if ((other.kinds & launch.kinds) != 0) {
        const int64_t moved = best_before + kNewLaunchGain;
        const bool has_same_flops = launch.flops != 0 && launch.flops == other.flops;
        scores[place] = std::max(stayed, moved) + kPairGain + (has_same_flops ? kSameFlopsGain : 0);
        came_from[at * places + place] = static_cast<uint16_t>(moved > stayed ? best_place : place);
      }
      best_before -= kPassedLoss;
      if (stayed > best_before) std::tie(best_before, best_place) = std::pair(stayed, place);
    }
  }
  Alignment alignment(backward.size());
  auto place = static_cast<size_t>(std::ranges::max_element(scores) - scores.begin());
  for (size_t at = backward.size(); at-- > 0;) {
    const uint16_t before = came_from[at * places + place];
    if (before == kUnpaired) continue;
    alignment[at] = static_cast<uint32_t>(forward.size() - place);
    place = before;
  }
  return alignment;
}

}  // namespace gtime
