#pragma once

// One random executable graph, and a host-side model of it that follows every update.

#include <cuda.h>

#include <set>
#include <vector>

#include "generator.hpp"
#include "nodes.hpp"

namespace gtime::programs {

// What the graphs of one seed have done.
struct SeedTotals {
  Executions executions;
  std::set<CUevent> recorded_events;
  uint64_t answers_hash = 0;  // of what each update call returned
  int replays = 0;
  int updates = 0;
  int refusals = 0;            // of updates that were meant to be refused
  int unexpected_answers = 0;  // updates that were meant to succeed and did not, or the reverse
};

class GraphUnderTest {
 public:
  GraphUnderTest(Rng& rng, Generator& generator, const std::vector<CUstream>& streams,
                 SeedTotals& totals);
  GraphUnderTest(const GraphUnderTest&) = delete;
  GraphUnderTest& operator=(const GraphUnderTest&) = delete;
  // Does not wait for the replays.
  ~GraphUnderTest();

  bool is_finished() const { return replays_left_ == 0; }
  // Some updates, or none, and then one replay.
  void step();

 private:
  using Update = void (GraphUnderTest::*)();

  CUgraph make_graph(Model& model, bool may_shuffle);
  void instantiate();
  void choose_updates();
  void replay();

  void set_node();
  void switch_node();
  void update_from_new_graph();
  void update_from_source();
  void upload();
  void wait_for_upload() const;
  void try_other_topology();
  void try_bad_node_update();

  Form any_form();
  CUstream next_stream();
  // Null if the model has no such operation.
  template <class Predicate>
  Operation* any_operation(Predicate wanted);
  CUresult update_from(CUgraph graph);
  // Notes the driver's answer, and returns whether the update took effect.
  bool note(CUresult answer, bool meant_to_succeed, const char* update);

  Rng& rng_;
  Generator& generator_;
  const std::vector<CUstream>& streams_;
  SeedTotals& totals_;

  const bool captured_ = rng_.one_in(3);
  // That form of the call also needs the nodes to have been added in the same order.
  const bool uses_older_update_ = rng_.one_in(3);
  const bool changes_streams_ = rng_.one_in(2);
  const bool sometimes_waits_ = rng_.one_in(3);
  const size_t replays_per_update_ = rng_.between(1, 8);
  size_t replays_left_ = rng_.between(10, 40);
  CUstream stream_ = rng_.pick(streams_);
  Model model_ = generator_.make_model(captured_);
  CUgraph source_ = nullptr;  // null once destroyed
  CUgraphExec executable_ = nullptr;
  std::vector<Update> updates_;
};

}  // namespace gtime::programs
