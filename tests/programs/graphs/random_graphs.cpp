// Replays random graphs, with random updates in between, and prints one line of JSON for each seed.
// Exits with 1 if any seed's results differ from what the host has worked out.

#include <algorithm>
#include <charconv>
#include <cinttypes>
#include <cstdio>
#include <list>
#include <optional>
#include <string_view>

#include "graph_under_test.hpp"
#include "sim/cuda/mix.h"

namespace gtime::programs {
namespace {

constexpr int kWrongResults = 1;
constexpr int kWrongUsage = 2;
constexpr size_t kMaxGraphs = 3;

std::optional<uint64_t> parse_number(std::string_view text) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return number;
}

bool was_recorded(CUevent event) {
  float elapsed_ms = 0;
  return cuEventElapsedTime(&elapsed_ms, event, event) == CUDA_SUCCESS;
}

void print_line(uint64_t seed, uint64_t hash, bool correct, const SeedTotals& totals) {
  std::printf(R"({"seed": %)" PRIu64 R"(, "hash": "%016)" PRIx64 R"(", "correct": %s, )", seed,
              hash, correct ? "true" : "false");
  std::printf(R"("replays": %d, "updates": %d, "refusals": %d, "surprises": %d, "kernels": {)",
              totals.replays, totals.updates, totals.refusals, totals.unexpected_answers);
  const char* separator = "";
  for (const auto& [name, count] : totals.executions) {
    std::printf(R"(%s"%s": %)" PRIu64, separator, name.c_str(), count);
    separator = ", ";
  }
  std::puts("}}");
  std::fflush(stdout);
}

class Trials {
 public:
  bool run(uint64_t seed) {
    cells_.clear();
    Rng rng(seed);
    Generator generator(rng, kernels_, cells_);
    SeedTotals totals;
    std::list<GraphUnderTest> graphs;
    for (size_t left = rng.between(1, kMaxGraphs); left > 0; --left) {
      graphs.emplace_back(rng, generator, streams_, totals);
    }
    while (!graphs.empty()) {
      const auto graph = std::next(graphs.begin(), static_cast<int>(rng.below(graphs.size())));
      graph->step();
      if (graph->is_finished()) graphs.erase(graph);
    }
    CHECK(cuCtxSynchronize());
    const char* fault = nullptr;
    if (!std::ranges::all_of(totals.recorded_events, was_recorded)) fault = "an unrecorded event";
    if (!cells_.are_as_expected()) fault = "a wrong result";
    const bool correct = fault == nullptr;
    if (!correct) std::fprintf(stderr, "seed %" PRIu64 " has %s\n", seed, fault);
    print_line(seed, sim::mix(cells_.hash(), totals.answers_hash, 1), correct, totals);
    return correct;
  }

 private:
  const std::vector<Kernel> kernels_{load_from_module("mix_a"),  load_from_module("mix_b"),
                                     load_from_module("mix_c"),  load_from_module("mix_d"),
                                     load_from_library("mix_e"), load_from_library("mix_f")};
  const std::vector<CUstream> streams_{create_stream(), create_stream(), create_stream(),
                                       create_stream(CU_STREAM_DEFAULT), nullptr};
  Cells cells_;
};

}  // namespace
}  // namespace gtime::programs

int main(int argc, char** argv) {
  using namespace gtime::programs;
  const std::optional<uint64_t> first_seed = parse_number(argc == 3 ? argv[1] : "");
  const std::optional<uint64_t> count = parse_number(argc == 3 ? argv[2] : "");
  if (!first_seed || !count) {
    std::fprintf(stderr, "usage: %s FIRST_SEED COUNT\n", argv[0]);
    return kWrongUsage;
  }
  use_primary_context();
  Trials trials;
  bool correct = true;
  for (uint64_t done = 0; done < *count; ++done)
    correct = trials.run(*first_seed + done) && correct;
  return correct ? 0 : kWrongResults;
}
