// Programs that time their own replays.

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

// One graph gets each of six kernels in turn, for 100 replays.
SCENARIO(tuner_with_updates) {
  GraphFixture fixture;
  Model model = fixture.line_of({"a"});
  CUgraphExec executable = instantiate(build(model));
  for (const char* name : {"a", "b", "c", "f", "head", "tail"}) {
    CUgraphNode node = model[0].node;
    model[0] = fixture.kernel(name);
    model[0].node = node;
    CHECK(set_in_executable(executable, model[0]));
    fixture.replay(executable, model, 100);
  }
  fixture.finish();
}

}  // namespace
}  // namespace gtime::programs
