#include "record/schema/whole_reason.hpp"

#include <algorithm>
#include <array>

namespace gtime {
namespace {

struct WholeReasonText {
  std::string_view key;
  std::string_view explanation;
};

constexpr auto kWholeReasons = std::to_array<WholeReasonText>({
    {"few_replays", "too few replays for a sample; --graphs every would time its kernels"},
    {"setting", "--graphs whole"},
    {"vendor", "on HIP, events cannot time the kernels in a graph"},
    {"old_driver", "instrumenting a graph needs the driver of CUDA 11.4 or later"},
    {"profiler", "a profiler is attached; --graphs sampled instruments graphs regardless"},
    {"blocking_launches", "launches block"},
    {"not_seen", "its nodes could not be read, so its kernels are not counted"},
    {"began_late", "gtime began late, and could miss a change to it"},
    {"made_earlier", "it was made before gtime began, so its kernels are not counted"},
    {"memory_nodes", "a graph that allocates or frees memory cannot be copied"},
    {"conditional_nodes",
     "a graph with conditional nodes cannot be copied, and how often their bodies run is unknown"},
    {"device_updatable",
     "the GPU may change its nodes; its kernels are counted as the host last set them"},
    {"device_launch", "the GPU may launch it; only the host's launches are counted"},
    {"unknown_nodes", "it has a kind of node or edge that gtime does not instrument"},
    {"several_contexts", "it spans more than one context"},
    {"too_large", "without stamp kernels, events in it would overfill the driver's queue"},
    {"memory_cap", "no room within --graph-memory"},
    {"device_memory", "the GPU has too little free memory"},
    {"gpu_busy", "the GPU was never idle when it was to be instrumented"},
    {"shared_queue", "without stamp kernels, events in it could block a shared hardware queue"},
    {"programmatic_edges", "without stamp kernels, events in it would end its kernels' overlap"},
    {"unloaded", "its context ended, or the code of one of its kernels was unloaded"},
    {"unknown_update",
     "the program may have updated it in a way that gtime does not know, so its counts may be "
     "outdated"},
    {"ambiguous_update", "after an update, its nodes could not be told apart with certainty"},
    {"frequent_updates", "it was updated too often to be copied each time"},
    {"sampling", "on HIP its kernels can be timed only in all replays, as --graphs every does"},
    {"wrong_records", "the HIP runtime gave timestamps that do not fit its kernels"},
    {"driver_refused", "the driver refused a call for its instrumented copy"},
});
static_assert(kWholeReasons.size() == static_cast<size_t>(WholeReason::driver_refused) + 1);

}  // namespace

std::string_view key_of(WholeReason reason) {
  return kWholeReasons[static_cast<size_t>(reason)].key;
}

std::string_view explain_whole(std::string_view key) {
  const auto* known = std::ranges::find(kWholeReasons, key, &WholeReasonText::key);
  return known != kWholeReasons.end() ? known->explanation : key;
}

}  // namespace gtime
