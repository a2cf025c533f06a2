// Programs that time their own replays, or that leave the GPU no idle moment.

#include <array>

#include "fixture.hpp"

namespace gtime::programs {
namespace {

// WARM_UPS replays of a, b, and then TIMED more, each between two events of the program's.
SCENARIO(tuner) {
  GraphFixture fixture;
  Model model = fixture.line_of({"a", "b"});
  CUgraphExec executable = instantiate_and_destroy(capture(model));
  std::array<CUevent, 2> events{};
  for (CUevent& event : events) CHECK(cuEventCreate(&event, CU_EVENT_DEFAULT));
  fixture.replay(executable, model, number_at(arguments, 0));
  for (int done = 0; done < number_at(arguments, 1); ++done) {
    CHECK(cuEventRecord(events[0], fixture.stream()));
    fixture.queue(executable, model, 1);
    CHECK(cuEventRecord(events[1], fixture.stream()));
    CHECK(cuEventSynchronize(events[1]));
  }
  fixture.finish();
}

// REPLAYS of a and NODES times b, while a kernel of 500 ms runs on another stream. The graph is
// made `before` that starts or `after`. It fails if they last until that kernel has ended.
SCENARIO(beside_long_kernel) {
  GraphFixture fixture;
  std::vector<std::string> names(1 + number_at(arguments, 1), "b");
  names[0] = "a";
  Model model = fixture.line_of(names);
  CUstream other = create_stream();
  const bool is_made_first = arguments.at(2) == "before";
  const auto start = [&] { launch(load_kernel("long"), 500'000'000, other); };
  if (!is_made_first) start();
  CUgraphExec executable = instantiate_and_destroy(build(model));
  if (is_made_first) start();
  fixture.replay(executable, model, number_at(arguments, 0));
  if (cuStreamQuery(other) != CUDA_ERROR_NOT_READY) fail("the replays waited for the long kernel");
  fixture.finish();
}

}  // namespace
}  // namespace gtime::programs
