// Graphs for the tests of what reports say of them.

#include "fixture.hpp"

namespace gtime::programs {
namespace {

// GRAPHS of a, each replayed once and destroyed. Then REPLAYS of one with c, c, and a direct b.
SCENARIO(after_destroyed_graphs) {
  GraphFixture fixture;
  for (int made = 0; made < number_at(arguments, 0); ++made) {
    Model model = fixture.line_of({"a"});
    CUgraphExec executable = instantiate_and_destroy(build(model));
    fixture.replay(executable, model, 1);
    CHECK(cuGraphExecDestroy(executable));
  }
  Model model = fixture.line_of({"c", "c"});
  fixture.replay(instantiate_and_destroy(build(model)), model, number_at(arguments, 1));
  fixture.launch(fixture.kernel("b"));
  fixture.finish();
}

}  // namespace
}  // namespace gtime::programs
